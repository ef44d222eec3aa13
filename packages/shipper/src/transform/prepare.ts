import { setImmediate as letLoopTurn } from 'node:timers/promises';
import type { Turn } from '../append/turn';
import { tooLong } from '../format/lines';
import { joinLines, type Spans } from '../format/split';
import { type Chunk, isPlain, type Recipe } from '../pipeline/task';
import { type Keyer, keyerFor } from './keys';
import { loadTransform, messagesFrom, type OwnMessage, type Transform } from './transform';

/** What became of a line: its messages, or the reason why it is bad. */
export type Prepared = OwnMessage[] | string;

const LINES_PER_LOOK = 16;

/** The work on a line that needs no turn: keys and the transform. */
export class Preparer {
  private readonly keyer?: Keyer;

  private constructor(
    private readonly recipe: Recipe,
    private readonly transform?: Transform,
  ) {
    this.keyer = recipe.key && keyerFor(recipe.key);
  }

  static async load(recipe: Recipe): Promise<Preparer> {
    return new Preparer(recipe, recipe.transformUrl ? await loadTransform(recipe.transformUrl) : undefined);
  }

  /** Undefined if the lines are sent as they lie. Ends at the first bad line, unless those are skipped. */
  async prepare(
    chunk: Chunk,
    text: Buffer,
    { starts, ends }: Spans,
    turn: Turn,
  ): Promise<Prepared[] | undefined> {
    const { recipe, transform } = this;
    if (isPlain(recipe)) return undefined;
    const prepared: Prepared[] = [];
    for (let index = 0; index < starts.length; index++) {
      // Every other thread may be waiting for an earlier chunk of this one.
      if (index % LINES_PER_LOOK === 0 && turn.hasCome) await letLoopTurn();
      try {
        const bytes = this.checked(text.subarray(starts[index], ends[index]));
        if (!transform) {
          prepared.push([this.finish({ value: bytes })]);
          continue;
        }
        const line = bytes.toString();
        let returned: unknown;
        try {
          returned = transform(line, { file: chunk.file, offset: chunk.offset + starts[index] });
          if (typeof (returned as PromiseLike<unknown>)?.then === 'function') returned = await returned;
        } catch (error) {
          throw new Error(`the transform threw ${String(error)}`);
        }
        prepared.push(messagesFrom(returned, line, bytes).map((message) => this.finish(message)));
      } catch (error) {
        prepared.push((error as Error).message);
        if (!recipe.skipBadLines) break;
      }
    }
    return prepared;
  }

  private checked(span: Buffer): Buffer {
    const { eventStart, maxLineBytes, legacyEncoding } = this.recipe;
    const line = eventStart ? joinLines(span) : span;
    if (line.length > maxLineBytes) throw new Error(tooLong(maxLineBytes));
    if (legacyEncoding && line.includes('\ufffd')) {
      throw new Error(`has bytes that mean nothing in ${legacyEncoding}. Check --encoding.`);
    }
    return line;
  }

  /** Adds what the flags ask for to a message. */
  private finish(message: OwnMessage): OwnMessage {
    const { headers, maxLineBytes } = this.recipe;
    // Checked here so that none of a line's messages is sent if a later one is too large.
    if (this.transform && message.value !== null && Buffer.byteLength(message.value) > maxLineBytes) {
      throw new Error(`the transform returned a value ${tooLong(maxLineBytes)}`);
    }
    if (this.keyer && message.key === undefined && message.value !== null) {
      const keyed = this.keyer(Buffer.isBuffer(message.value) ? message.value : Buffer.from(message.value));
      message.key = keyed.key;
      message.value = keyed.value;
    }
    if (headers.length > 0) message.headers = message.headers ? [...headers, ...message.headers] : headers;
    return message;
  }
}
