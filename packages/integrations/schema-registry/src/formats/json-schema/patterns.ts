const JAVA_ANCHORS: Record<string, string> = { A: '^', Z: '$', z: '$' };
/** Java's POSIX classes, which hold ASCII characters alone. */
const JAVA_CLASSES: Record<string, string> = {
  ...{
    'p{Lower}': 'a-z',
    'p{Upper}': 'A-Z',
    'p{Alpha}': 'a-zA-Z',
    'p{Digit}': '0-9',
    'p{Alnum}': 'a-zA-Z0-9',
  },
  ...{ 'p{XDigit}': '0-9a-fA-F', 'p{Punct}': '!-/:-@\\x5b-`{-~', 'p{Graph}': '!-~', 'p{Print}': ' -~' },
  ...{ 'p{Blank}': ' \\t', 'p{Space}': ' \\t-\\r', 'p{Cntrl}': '\\x00-\\x1f\\x7f' },
};
/** Without the Unicode flag, JavaScript would read these as plain characters. */
const JAVA_ONLY = /(?<!\\)(\\\\)*\\([aehEGHQRVX]|[pPNx]\{)|&&\[/;
const PUNCTUATION = /^[\0-/:-@[-`{-~]$/;

/** Spells Java's escapes so that JavaScript takes them with its Unicode flag. */
function respell(pattern: string): string {
  let isInBrackets = false;
  const hex = (character: string) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`;
  // A hyphen beside a class such as `\w` makes no range, and the flag wants it escaped.
  return pattern.replace(
    /\\([pP]\{[^}]*\}|.)|[[\]]|(?<=\\[dsw]|\\p\{[^}]*\})-|-(?=\\[dswp])/gis,
    (token, escaped) => {
      if (token === '-') return hex(token);
      if (escaped === undefined) isInBrackets = token === '[';
      else if (PUNCTUATION.test(escaped)) return hex(escaped);
      const members = JAVA_CLASSES[escaped];
      if (members) return isInBrackets ? members : `[${members}]`;
      return JAVA_ANCHORS[escaped] ?? token;
    },
  );
}

/**
 * Registries check patterns with Java, which lets any punctuation be escaped, as JavaScript does only without its
 * Unicode flag. That flag is kept where possible, since without it `.` takes half an emoji and `\p{L}` means "p{L}".
 */
function compilePattern(pattern: string, unicodeFlag: string): RegExp {
  const [, flags = '', body] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(pattern) as RegExpExecArray;
  const source = respell(body);
  try {
    return new RegExp(source, flags + unicodeFlag);
  } catch (error) {
    if (JAVA_ONLY.test(source)) throw error;
    return new RegExp(source, flags);
  }
}

/** `code` is for ajv's standalone modules, which are not made here. */
export const regExp = Object.assign(compilePattern, { code: 'compilePattern' });
