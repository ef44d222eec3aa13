import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type YAMLError } from 'yaml';
import { UsageError } from '../command';
import { decodeText, readWhole } from '../properties/read';
import { withVariables } from './variables';

/** Keys and list indexes, from the top of the file down. */
export type YamlPath = readonly (string | number)[];

export interface YamlFile {
  /** Every scalar is the text as typed, so that a topic called 010 or a password like 1e3 stays as it is. */
  content: unknown;
  /** "FILE, line N", for as much of the path as the file has. */
  placeOf(path: YamlPath): string;
  error(path: YamlPath, message: string): UsageError;
}

const HINTS: Partial<Record<YAMLError['code'], string>> = {
  BAD_DQ_ESCAPE: 'Put text with backslashes in single quotes.',
  MULTIPLE_DOCS: 'The file may have only one document.',
};

/** A variable, a template or a count such as \d{16}, on a line that opens a list or a mapping before it. */
const BRACE_IN_FLOW = /[[{].*[^\s'"[{,]\{/;
const QUOTE_BRACES = 'Inside [ ] and { }, put a value that has braces in single quotes.';

export function readYaml(name: string): YamlFile {
  // YAML counts a bare carriage return as a line break, but the library does not.
  const text = decodeText(readWhole(name, "The agent's file")).replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const options = {
    lineCounter,
    schema: 'failsafe',
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
  } as const;
  const document = parseDocument(text, options);
  const placeAt = (offset: number) => `${name}, line ${lineCounter.linePos(offset).line}`;
  const [problem] = [
    ...document.errors,
    ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED'),
  ];
  const lookalike = /^[ -]*(?:[\w-]+:)?\u00a0/m.exec(text);
  if (lookalike) {
    throw new UsageError(
      `${placeAt(lookalike.index)}: This has a no-break space. Replace it by an ordinary one.`,
    );
  }
  const fence = problem && /^```/m.exec(text);
  if (fence) throw new UsageError(`${placeAt(fence.index)}: This is a fence of Markdown. Delete the line.`);
  if (problem) {
    // The library's message for an escape quotes the file, which may hold a password.
    const message =
      problem.code === 'BAD_DQ_ESCAPE' ? 'Invalid escape sequence' : problem.message.split(';')[0];
    const line = text.split('\n')[lineCounter.linePos(problem.pos[0]).line - 1] ?? '';
    const hint = HINTS[problem.code] ?? (BRACE_IN_FLOW.test(line) ? QUOTE_BRACES : '');
    throw new UsageError(`${placeAt(problem.pos[0])}: ${message}. ${hint}`.trim());
  }
  visit(document, {
    Scalar(role, scalar) {
      if (role === 'key' || typeof scalar.value !== 'string') return;
      scalar.value = withVariables(scalar.value, (reason) => {
        throw new UsageError(`${placeAt(scalar.range?.[0] ?? 0)}: ${reason}`);
      });
    },
    Alias(_, alias) {
      if (alias.resolve(document)) return;
      throw new UsageError(
        `${placeAt(alias.range?.[0] ?? 0)}: Put text that begins with * in quotes, as in '*.log'.`,
      );
    },
  });

  function placeOf(path: YamlPath): string {
    let node: unknown = document.contents;
    let offset: number | undefined;
    for (const step of path) {
      const pair = isMap(node)
        ? node.items.find(({ key }) => isScalar(key) && key.value === step)
        : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const marked = pair?.key ?? node;
      if (isNode(marked)) offset = marked.range?.[0];
    }
    return offset === undefined ? name : placeAt(offset);
  }
  return {
    content: document.toJS(),
    placeOf,
    error: (path, message) => new UsageError(`${placeOf(path)}: ${message}`),
  };
}
