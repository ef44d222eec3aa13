import { LineError } from '../line-error';
import type { Rules } from '../recipe';
import { type Field, Fields, Kind, type Parser } from './fields';
import { parserFor } from './parsers';
import { Redactor } from './redactor';
import { TimeReader } from './timestamps';

/** What the rules made of a line's text. */
export type Verdict = 'dropped' | 'parsed' | 'unparsed' | 'text';

const bytesOf = (path: string) => Buffer.from(path);

/** Applies one input's rules to one line after another. What it finds is valid until the next line. */
export class LineRules {
  readonly fields = new Fields();
  readonly redactor?: Redactor;
  /** From `time-field`. NaN if the line has no time there. */
  timeMs = Number.NaN;
  private readonly parser?: Parser;
  private readonly times = new TimeReader();
  private readonly timePath?: Buffer;
  private readonly dropFields: { path: Buffer; pattern: RegExp }[];
  private readonly removedPaths: Buffer[];

  constructor(private readonly rules: Rules) {
    const { parse, timeField, dropFields, remove, redact, hasByteArrays } = rules;
    this.parser = parse && parserFor(parse);
    this.timePath = timeField === undefined ? undefined : bytesOf(timeField);
    this.dropFields = dropFields.map(({ path, pattern }) => ({ path: bytesOf(path), pattern }));
    // A request that is not HTTP is kept whole, and has its path in it.
    const removesRequest = parse === 'combined' && remove.includes('path');
    this.removedPaths = (removesRequest ? [...remove, 'request'] : remove).map(bytesOf);
    this.redactor = redact.length > 0 ? new Redactor(redact, hasByteArrays) : undefined;
  }

  /** Throws at a line that does not parse, if sending it would bypass a rule. The caller redacts one that has no fields. */
  apply(line: Buffer, mayParse: boolean, isLaterPart: boolean): Verdict {
    const { fields, parser, timePath } = this;
    if (this.rules.drop.length > 0 && this.isDropped(line.toString())) return 'dropped';
    if (!parser) return 'text';
    if (!mayParse || isLaterPart || !parser(fields, line)) {
      if (this.dropFields.length + this.removedPaths.length > 0)
        throw new LineError(this.whyNotSent(isLaterPart));
      return 'unparsed';
    }
    const time = timePath && fields.get(timePath);
    this.timeMs = time ? this.times.read(time, fields) : Number.NaN;
    for (const { path, pattern } of this.dropFields) {
      for (let at = fields.findAll(path); at-- > 0; )
        if (this.matches(fields.found[at], pattern)) return 'dropped';
    }
    for (const path of this.removedPaths)
      for (let at = fields.findAll(path); at-- > 0; ) fields.removeWithFlags(fields.found[at]);
    this.redactor?.fields(fields);
    return 'parsed';
  }

  /** An array matches if one of its elements does. */
  private matches(field: Field, pattern: RegExp): boolean {
    const { fields } = this;
    if (field.kind !== Kind.array) {
      const text = field.text();
      return text !== undefined && pattern.test(text);
    }
    const elements = [...fields.inside(field)];
    return this.rules.hasByteArrays && elements[0]?.kind === Kind.literal
      ? pattern.test(fields.bytesIn(field).toString())
      : elements.some((element) => this.matches(element, pattern));
  }

  private isDropped(text: string): boolean {
    return this.rules.drop.some((pattern) => pattern.test(text));
  }

  private whyNotSent(isLaterPart: boolean): string {
    const { parse, remove } = this.rules;
    const format = typeof parse === 'string' ? `as ${parse}` : 'with the expression';
    const bypass = `as text it would bypass "${remove.length > 0 ? 'remove' : 'drop-field'}".`;
    return isLaterPart
      ? `follows a line that its container did not end, so it is not parsed, and ${bypass} If it is a whole line, delete "before" from its entry in the rejects file.`
      : `does not parse ${format}, and ${bypass} Leave such lines out with "drop", or change "parse".`;
  }
}
