import { isUtf8 } from 'node:buffer';
import type { Bytes } from 'millrace';
import { JsonWriter } from '../fields/json-writer';
import type { LineRules } from '../fields/line-rules';
import { parseJson } from '../fields/parsers/json';
import type { Facts } from '../fields/template';
import { Byte } from '../format/bytes';
import { type ContainerLine, STREAMS } from '../format/container-line';
import { contentAt, type Divided } from '../format/divide';
import { edgesOf } from '../format/line-breaks';
import { tooLong } from '../format/lines';
import { rfc3339Ms } from '../format/time';
import { causeOf, LineError } from '../line-error';
import type { Chunk, Notice } from '../pipeline/task';
import type { Recipe } from '../recipe';
import { hasUnclosedQuote, keyIn } from './keys';
import { type Line, writeMessage } from './source-facts';
import type { FileSteps, Steps } from './steps';
import { asBuffer, type OwnMessage } from './transform';

const NOT_CSV =
  'has an unclosed quote. -K does not parse CSV: it splits at the first delimiter, also inside quotes, and ' +
  'a line end always ends a record. Parse CSV with --transform.';

const PARTIAL =
  'the rest of this line did not come in time, or would not fit one record. What there is of such a line is sent.';

const WRONG_TIME = 'its time is not of the form 2026-01-31T23:59:59.123456789Z.';

const NO_TIME =
  'its "time-field" is missing, or is no time that millrace knows. Such a line gets the timestamp that it has without that key.';

const AS_TEXT = 'Such a line is sent as text.';

/** The steps before and after the transform, for the lines of one chunk. All throw a `LineError` at a bad line. */
export class ChunkMessages {
  readonly notices: Notice[] = [];
  /** The lines that did not parse, and go on as text. */
  unparsedLines = 0;
  /** Release it once the messages have been appended. */
  readonly json = new JsonWriter();
  private readonly file: FileSteps;
  /** Of the line that is being read. */
  private readonly facts: Facts;
  private readonly isAllUtf8: boolean;
  private lastUnparsed = -1;

  constructor(
    private readonly recipe: Recipe,
    private readonly steps: Steps,
    private readonly chunk: Chunk,
    private readonly spans: Divided,
  ) {
    this.file = steps.forFile(chunk.sourceInfo);
    this.facts = { sourceInfo: chunk.sourceInfo, stream: undefined, fields: undefined };
    this.isAllUtf8 = recipe.rules?.parse !== undefined && isUtf8(spans.text);
  }

  /** Applies the rules and the templates. Undefined if the line is dropped. */
  read(index: number): Line | undefined {
    const { recipe, spans, steps, facts } = this;
    const entry = spans.entries?.[index];
    const fault = typeof entry?.parsed === 'string' ? entry.parsed : undefined;
    if (fault && !recipe.keepsLines) throw new LineError(fault);
    const { breaks } = this.chunk;
    const edges = breaks && edgesOf(breaks, spans.starts[index], spans.ends[index]);
    const content = contentAt(spans, index, recipe);
    const text = (edges && steps.rules?.redactor?.part(content, edges)) || content;
    if (text.length > recipe.maxLineBytes) throw new LineError(tooLong(recipe.maxLineBytes));
    if (recipe.legacyEncoding && text.includes('\ufffd')) {
      throw new LineError(`has bytes that mean nothing in ${recipe.legacyEncoding}. Check --encoding.`);
    }
    const piece = fault ? undefined : (entry?.parsed as ContainerLine | undefined);
    const line: Line = {
      index,
      bytes: text,
      isParsed: false,
      offset: this.chunk.offset + spans.starts[index],
      piece,
      isPartial: entry?.isPartial === true,
      isLaterPart: edges?.before !== undefined,
      timestamp: piece && this.timeOf(piece, index),
      key: undefined,
      topic: undefined,
    };
    if (line.isPartial) this.notice(index, PARTIAL);
    if (steps.rules && !this.applyRules(steps.rules, line, text, fault)) return undefined;
    facts.stream = piece && STREAMS[piece.stream];
    facts.fields = line.isParsed ? steps.rules?.fields : undefined;
    line.topic = steps.topic?.(facts);
    if (steps.keyTemplate) line.key = this.redacted(steps.keyTemplate(facts));
    if (fault) this.countUnparsed(index, `${fault} ${AS_TEXT}`);
    return line;
  }

  /** The message of a line that no transform sees. */
  only(line: Line): OwnMessage {
    const { bytes: value, key, topic, timestamp } = line;
    const message = { value, key, topic, timestamp, headers: undefined, partition: undefined };
    if (!this.isKeyedByRules) this.addKey(message, line);
    return this.finish(message, line, line.isParsed);
  }

  /** Completes one of the messages that the transform returned when it was `given` the line. */
  transformed(message: OwnMessage, line: Line, given: Buffer): OwnMessage {
    const { maxLineBytes } = this.recipe;
    const { rules } = this.steps;
    if (message.value !== null && Buffer.byteLength(message.value) > maxLineBytes) {
      throw new LineError(`the transform returned a value ${tooLong(maxLineBytes)}`);
    }
    if (rules?.redactor) {
      // The transform may have decoded or joined what the rules could not see.
      if (message.value !== given) message.value = this.redactedValue(message.value, rules);
      message.key = this.redacted(message.key);
      message.headers = message.headers?.map(([name, value]) => [this.redacted(name), this.redacted(value)]);
    }
    if (message.key === undefined) message.key = line.key;
    message.topic ??= line.topic;
    message.timestamp ??= line.timestamp;
    this.addKey(message, line);
    return this.finish(message, line, line.isParsed && !!this.file.wrap && this.isObject(message.value));
  }

  /** Set if the rules turn a line into JSON, or change it. Its key is then found before that. */
  private get isKeyedByRules(): boolean {
    return this.steps.rules !== undefined && this.recipe.key?.kind !== 'delimiter' && !this.recipe.transform;
  }

  private timeOf({ bytes, timeStart, timeEnd }: ContainerLine, index: number): number | undefined {
    const ms = rfc3339Ms(bytes, timeStart, timeEnd);
    // Kafka's timestamps cannot express a time before 1970.
    if (!Number.isNaN(ms)) return ms >= 0 ? ms : undefined;
    if (!this.recipe.keepsLines) throw new LineError(WRONG_TIME);
    this.notice(index, `${WRONG_TIME} Such a line gets the time at which it is sent.`);
    return undefined;
  }

  /** False if the line is dropped. */
  private applyRules(rules: LineRules, line: Line, text: Buffer, fault: string | undefined): boolean {
    const { json, recipe } = this;
    const { setNames, setMembers } = this.steps;
    const { fields } = rules;
    // A later part may begin inside a field, whose name no rule would then see.
    const verdict = rules.apply(text, !fault && (this.isAllUtf8 || isUtf8(text)), line.isLaterPart);
    if (verdict === 'dropped') return false;
    line.isParsed = verdict === 'parsed';
    if (this.steps.keyer && this.isKeyedByRules) line.key = this.keyOfLine(rules, line, text);
    if (line.isParsed) {
      if (rules.timeMs >= 0) line.timestamp = rules.timeMs;
      else if (recipe.rules?.timeField) this.notice(line.index, NO_TIME);
      if (fields.isLineJson && setNames.length === 0) return true;
      if (setNames.length > 0) fields.removeAtTop(setNames);
      fields.write(json, setMembers);
      line.bytes = json.end();
      return true;
    }
    line.bytes = this.redacted(text);
    if (verdict === 'unparsed' && !fault) this.countUnparsed(line.index, `does not fit "parse". ${AS_TEXT}`);
    if (setNames.length > 0 || (verdict === 'unparsed' && !this.file.wrap)) {
      writeMessage(json, line.bytes);
      if (setNames.length > 0) json.byte(Byte.comma);
      json.raw(setMembers);
      json.byte(Byte.closeBrace);
      line.bytes = json.end();
    }
    return true;
  }

  private keyOfLine(rules: LineRules, line: Line, text: Buffer): Line['key'] {
    const { keyer, keyPath } = this.steps;
    try {
      if (keyPath && this.recipe.rules?.parse)
        return line.isParsed ? keyIn(rules.fields, keyPath) : undefined;
      // A key is sought only in what the rules have left, since no pattern may match it by itself.
      const kept = line.isParsed ? rules.fields.lineWithoutRemoved() : text;
      let shown = this.redacted(kept);
      if (keyPath && shown !== kept) shown = asBuffer(this.redactedValue(kept, rules) as Uint8Array);
      return this.redacted(keyer?.(shown).key ?? undefined);
    } catch (error) {
      this.goOnWithoutKey(error, line);
      return undefined;
    }
  }

  private addKey(message: OwnMessage, line: Line): void {
    const { keyer, csvDelimiter } = this.steps;
    if (!keyer || message.key !== undefined || message.value === null) return;
    const value = asBuffer(message.value);
    if (csvDelimiter && hasUnclosedQuote(value, csvDelimiter)) this.notice(line.index, NOT_CSV);
    try {
      const keyed = keyer(value);
      message.key = this.redacted(keyed.key);
      message.value = keyed.value;
    } catch (error) {
      this.goOnWithoutKey(error, line);
    }
  }

  private goOnWithoutKey(error: unknown, { index }: Line): void {
    if (!this.recipe.keepsLines) throw error;
    // A notice is given once for each text, so the column is left out.
    this.countUnparsed(
      index,
      `${causeOf(error).replace(/ at column \d+/, '')} Such a line is sent without a key.`,
    );
  }

  private finish(message: OwnMessage, line: Line, isObject: boolean): OwnMessage {
    const { headers } = this.steps;
    const { wrap, headers: sourceHeaders } = this.file;
    const { value } = message;
    if (headers) message.headers = message.headers ? [...headers, ...message.headers] : headers;
    if (sourceHeaders) message.headers = [...(message.headers ?? []), ...sourceHeaders(line)];
    // A null value deletes its key, and would not if it were wrapped.
    if (wrap && value !== null)
      message.value = wrap(this.json, typeof value === 'string' ? Buffer.from(value) : value, isObject, line);
    return message;
  }

  /** Leaves the value's fields in the rules, which are done with their line by then. */
  private isObject(value: Bytes): boolean {
    const bytes = value !== null && asBuffer(value);
    return !!bytes && !!this.steps.rules && isUtf8(bytes) && parseJson(this.steps.rules.fields, bytes);
  }

  /** JSON stays JSON. */
  private redactedValue(value: Bytes, { fields, redactor }: LineRules): Bytes {
    if (!this.isObject(value)) return this.redacted(value);
    redactor?.fields(fields);
    if (fields.isLineJson) return value;
    fields.write(this.json);
    return this.json.end();
  }

  private redacted<Data extends Bytes | undefined>(data: Data): Data {
    const redactor = this.steps.rules?.redactor;
    if (!redactor || !data) return data;
    return (typeof data === 'string' ? redactor.text(data) : redactor.bytes(asBuffer(data))) as Data;
  }

  private countUnparsed(index: number, text: string): void {
    if (index !== this.lastUnparsed) this.unparsedLines++;
    this.lastUnparsed = index;
    this.notice(index, text);
  }

  private notice(index: number, text: string): void {
    if (!this.notices.some((notice) => notice.text === text)) {
      this.notices.push({ line: this.spans.firstLines[index], text });
    }
  }
}
