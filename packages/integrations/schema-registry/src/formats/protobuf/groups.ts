// protobufjs parses only some groups: none with options or within a oneof, and none that holds a oneof or an
// extension. So each group is rewritten as what it declares, a field and a message with the option `group`.
import type { ReflectionObject } from 'protobufjs';

const TOKEN = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\/\/[^\n]*|\/\*[\s\S]*?\*\/|[^"'/{}[\];]+|./g;
const GROUP_HEAD = /^(\s*(?:(?:optional|required|repeated)\s+)?)group\s+(\w)(\w*)(\s*=.*)$/s;
/** These blocks hold only fields, so a group's message is declared after them. */
const FIELDS_ONLY_HEAD = /^\s*(oneof|extend)\b/;

/** The type that a `group` statement declares. */
export const isGroup = (type: ReflectionObject): boolean => type.options?.group === true;

export function withoutGroups(text: string): string {
  const tokens = text.matchAll(TOKEN);

  /** Reads up to the brace that closes a block, or to the end. Returns its statements and its groups' messages. */
  function readBlock(): { statements: string; messages: string; closing: string } {
    let [statements, messages, head, brackets] = ['', '', '', 0];
    for (let next = tokens.next(); !next.done; next = tokens.next()) {
      const [token] = next.value;
      if (token === '[' || token === ']') brackets += token === '[' ? 1 : -1;
      if (brackets > 0 || !['{', '}', ';'].includes(token)) {
        // A comment keeps its line breaks, for the line numbers in the parser's errors.
        head += /^\/[/*]/.test(token) ? token.replace(/.+/g, ' ') : token;
        continue;
      }
      if (token === '}') return { statements: statements + head, messages, closing: token };
      if (token === ';') statements += head + token;
      else {
        const inner = readBlock();
        const [, label, initial, rest, number] = GROUP_HEAD.exec(head) ?? [];
        const body =
          inner.statements +
          (FIELDS_ONLY_HEAD.test(head) ? inner.closing + inner.messages : inner.messages + inner.closing);
        if (initial === undefined) statements += `${head}{${body}`;
        else {
          const name = initial.toUpperCase() + rest;
          statements += `${label}${name} ${initial.toLowerCase()}${rest}${number};`;
          messages += ` message ${name} { option group = true; ${body}`;
        }
      }
      head = '';
    }
    return { statements: statements + head, messages, closing: '' };
  }

  const { statements, messages, closing } = readBlock();
  return statements + messages + closing;
}
