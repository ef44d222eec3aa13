import { Byte } from '../../format/bytes';
import { unescaped } from '../escapes';
import { Kind, type Parser } from '../fields';
import { afterBlanks, closingQuote, quoted } from './scan';

const TRUE = Buffer.from('true');

/** `name=value name="quoted value" flag`. A line that does not begin with a pair is prose. */
export const parseLogfmt: Parser = (fields, line) => {
  const { length } = line;
  fields.reset(line);
  const root = fields.add(Kind.object, 0, 0);
  for (let at = afterBlanks(line, 0); at < length; at = afterBlanks(line, at)) {
    const nameStart = at;
    while (at < length && line[at] > Byte.space && line[at] !== Byte.equals && line[at] !== Byte.quote) at++;
    const nameEnd = at;
    const hasValue = line[at] === Byte.equals;
    if (at === nameStart || (!hasValue && fields.count === 1)) return false;
    if (!hasValue) fields.replace(fields.add(Kind.text, nameStart, nameEnd), TRUE, Kind.literal);
    else if (line[++at] === Byte.quote) {
      const end = closingQuote(fields, at + 1);
      if (end < 0) return false;
      const field = fields.add(Kind.text, at + 1, end);
      if (quoted.kind === Kind.escaped) fields.replace(field, unescaped(line, at + 1, end));
      at = end + 1;
    } else {
      while (at < length && line[at] > Byte.space) at++;
      fields.add(Kind.text, nameEnd + 1, at);
    }
    fields.list[fields.count - 1].setName(nameStart, nameEnd);
    if (at < length && afterBlanks(line, at) === at) return false;
  }
  return fields.count > 1 && fields.close(root);
};
