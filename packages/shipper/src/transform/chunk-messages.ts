import type { ContainerLine } from '../format/container-line';
import { contentAt, type Divided } from '../format/divide';
import { tooLong } from '../format/lines';
import { millisecondsOf } from '../format/time';
import { LineError } from '../line-error';
import type { Chunk, Notice } from '../pipeline/task';
import type { Recipe } from '../recipe';
import { JsonWriter } from './json-writer';
import { hasUnclosedQuote, type Keyer } from './keys';
import { type AddSource, type Line, sourceInHeaders, sourceInJson } from './source-facts';
import type { OwnMessage } from './transform';

const NOT_CSV =
  'has an unclosed quote. -K does not parse CSV: it splits at the first delimiter, also inside quotes, and ' +
  'a line end always ends a record. Parse CSV with --transform.';

const PARTIAL =
  'the rest of this line did not come in time, or would not fit one record. What there is of such a line is sent.';

/** The steps before and after the transform, for the lines of one chunk. Both throw a `LineError` at a bad line. */
export class ChunkMessages {
  readonly notices: Notice[] = [];
  /** The lines that did not parse, and go on as text. */
  unparsedLines = 0;
  /** Release it once the messages have been appended. */
  readonly json = new JsonWriter();
  private readonly addSource?: AddSource;
  private readonly csvDelimiter?: number;

  constructor(
    private readonly recipe: Recipe,
    private readonly keyer: Keyer | undefined,
    private readonly chunk: Chunk,
    private readonly spans: Divided,
  ) {
    const { source, key } = recipe;
    this.addSource =
      source && (source === 'json' ? sourceInJson(chunk.origin, this.json) : sourceInHeaders(chunk.origin));
    if (key?.kind === 'delimiter' && /^[,;]$/.test(Buffer.from(key.delimiter).toString())) {
      this.csvDelimiter = key.delimiter[0];
    }
  }

  read(index: number): Line {
    const { recipe, spans } = this;
    const bytes = contentAt(spans, index, recipe);
    if (bytes.length > recipe.maxLineBytes) throw new LineError(tooLong(recipe.maxLineBytes));
    if (recipe.legacyEncoding && bytes.includes('\ufffd')) {
      throw new LineError(`has bytes that mean nothing in ${recipe.legacyEncoding}. Check --encoding.`);
    }
    const offset = this.chunk.offset + spans.starts[index];
    const entry = spans.entries?.[index];
    const piece = entry?.parsed as ContainerLine | undefined;
    const isPartial = entry?.isPartial === true;
    if (isPartial) this.notice(index, PARTIAL);
    return { index, bytes, offset, piece, isPartial, timestamp: piece && millisecondsOf(piece) };
  }

  /** Adds what the flags ask for to one of the line's messages. */
  finish(message: OwnMessage, line: Line): OwnMessage {
    const { headers, maxLineBytes, transform } = this.recipe;
    if (transform && message.value !== null && Buffer.byteLength(message.value) > maxLineBytes) {
      throw new LineError(`the transform returned a value ${tooLong(maxLineBytes)}`);
    }
    if (this.keyer && message.key === undefined && message.value !== null) {
      const value = Buffer.isBuffer(message.value) ? message.value : Buffer.from(message.value);
      if (this.csvDelimiter && hasUnclosedQuote(value, this.csvDelimiter)) this.notice(line.index, NOT_CSV);
      const keyed = this.keyer(value);
      message.key = keyed.key;
      message.value = keyed.value;
    }
    if (headers.length > 0) message.headers = message.headers ? [...headers, ...message.headers] : headers;
    message.timestamp ??= line.timestamp;
    this.addSource?.(message, line);
    return message;
  }

  private notice(index: number, text: string): void {
    if (!this.notices.some((notice) => notice.text === text)) {
      this.notices.push({ line: this.spans.firstLines[index], text });
    }
  }
}
