import { UsageError } from '../command';

/** A flag's regular expression. */
export function expression(flag: string, source: string): RegExp {
  if (source === '') throw new UsageError(`${flag} cannot be empty.`);
  if (/\[:\w+:\]/.test(source)) {
    throw new UsageError(
      `${flag} takes a JavaScript expression, which has no [:class:]. Use \\d, \\s, \\w or a range.`,
    );
  }
  // Other tools write these two forms, and JavaScript takes neither.
  const ignoresCase = source.startsWith('(?i)');
  const own = source.slice(ignoresCase ? '(?i)'.length : 0).replace(/(?<!\\)\(\?P</g, '(?<');
  try {
    // Without the `u` flag, `\p{L}` would match the letter p. With it, harmless escapes such as `\-` are errors.
    return new RegExp(own, `${ignoresCase ? 'i' : ''}${/\\[pPu]\{/.test(own) ? 'u' : ''}`);
  } catch (error) {
    throw new UsageError(`${flag}: ${(error as Error).message}.`);
  }
}
