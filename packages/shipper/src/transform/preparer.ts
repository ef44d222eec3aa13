import { setImmediate as letLoopTurn } from 'node:timers/promises';
import type { Sequencer } from '../append/sequencer';
import { type Divided, divide } from '../format/divide';
import { BAD_BEFORE, causeOf, LineError } from '../line-error';
import type { Chunk } from '../pipeline/task';
import { isPlain, type Recipe } from '../recipe';
import type { Calls } from './calls';
import { ChunkMessages } from './chunk-messages';
import { factsOf, type Line } from './source-facts';
import { Steps } from './steps';
import { asBuffer, describeThrown, messagesFrom, type OwnMessage, type Transform } from './transform';

/** What became of a line: its messages, or the reason why it is bad. */
export type Prepared = OwnMessage[] | string;

export interface Preparation {
  spans: Divided;
  /** One for each span. They end at or soon after the first bad line, unless those are skipped. */
  lines: Prepared[];
  /** Absent if every line is a record as it lies. `lines` is then empty. */
  messages: ChunkMessages | undefined;
  /** How many lines have been begun, and how long that took. */
  begun: number;
  prepareMs: number;
  /** `lines` is complete when these have resolved. */
  calls: Promise<void>[];
  hasBadLine: boolean;
}

/** A loaded transform, and the thread's account of its calls. */
export interface Transformer extends NonNullable<Recipe['transform']> {
  transform: Transform;
  calls: Calls;
}

const LINES_PER_LOOK = 16;

/** Turns a chunk's lines into messages. That needs no turn, so threads do it side by side. */
export class Preparer {
  private readonly steps: Steps | undefined;

  constructor(
    private readonly recipe: Recipe,
    private readonly sequencer: Sequencer,
    private readonly transformer?: Transformer,
  ) {
    this.steps = isPlain(recipe) ? undefined : new Steps(recipe);
  }

  /** Done when every line has been begun, so that the next chunk's calls can overlap this one's. */
  prepare(chunk: Chunk): Preparation | Promise<Preparation> {
    const { recipe, steps } = this;
    const startedMs = performance.now();
    const { buffer, byteOffset, length } = chunk.text;
    const spans = divide(Buffer.from(buffer, byteOffset, this.sequencer.isClosed ? 0 : length), recipe);
    const messages = steps && new ChunkMessages(recipe, steps, chunk, spans);
    // An earlier attempt at the chunk may have appended its first lines.
    const begun = (messages && chunk.retry?.progress?.index) ?? 0;
    const lines: Prepared[] = begun > 0 ? Array(begun).fill([]) : [];
    const preparation = { spans, lines, messages, begun, prepareMs: 0, calls: [], hasBadLine: false };
    const end = (): Preparation => {
      preparation.prepareMs = performance.now() - startedMs;
      return preparation;
    };
    const wait = this.beginLines(chunk, preparation);
    return wait ? this.beginRest(chunk, preparation, wait).then(end) : end();
  }

  private async beginRest(chunk: Chunk, preparation: Preparation, firstWait: Promise<void>): Promise<void> {
    await firstWait;
    for (let wait = this.beginLines(chunk, preparation); wait; wait = this.beginLines(chunk, preparation))
      await wait;
  }

  /** Returns what to await before it is called again, if lines are left. */
  private beginLines(chunk: Chunk, preparation: Preparation): Promise<void> | undefined {
    const { recipe, transformer, sequencer } = this;
    const { lines, spans, messages } = preparation;
    while (messages && preparation.begun < spans.starts.length) {
      if (preparation.hasBadLine && !recipe.skipBadLines) break;
      if (transformer && !transformer.calls.hasRoom(chunk.input, transformer.concurrency))
        return transformer.calls.vacancy();
      const index = preparation.begun++;
      try {
        if (chunk.skipped?.has(index)) throw new LineError(BAD_BEFORE);
        const line = messages.read(index);
        if (!line) lines[index] = [];
        else if (transformer) call(transformer, chunk, line, messages, preparation);
        else lines[index] = [messages.only(line)];
      } catch (error) {
        markBad(preparation, index, causeOf(error));
      }
      // Every other thread may be waiting for an earlier chunk of this one.
      if (index % LINES_PER_LOOK === 0 && sequencer.hasCome) return letLoopTurn();
    }
    return undefined;
  }
}

function markBad(preparation: Preparation, index: number, cause: string): void {
  preparation.lines[index] = cause;
  preparation.hasBadLine = true;
}

const tooSlow = (timeoutMs: number) =>
  `the transform did not finish within ${timeoutMs} ms. If it needs longer, raise --transform-timeout-ms.`;

/** Calls the transform, and puts the outcome in the line's place, at once or when its promise settles. */
function call(
  { transform, calls, url, timeoutMs }: Transformer,
  { input, sequence, sourceInfo, retry }: Chunk,
  line: Line,
  messages: ChunkMessages,
  preparation: Preparation,
): void {
  const { index } = line;
  const bytes = asBuffer(line.bytes);
  const fail = (cause: string) => markBad(preparation, index, cause);
  if (retry?.hungLines.includes(index)) {
    fail(tooSlow(timeoutMs));
    return;
  }
  const text = bytes.toString();
  const accept = (returned: unknown) => {
    try {
      preparation.lines[index] = messagesFrom(returned, text, bytes, url).map((message) =>
        messages.transformed(message, line, bytes),
      );
    } catch (error) {
      fail(causeOf(error));
    }
  };

  let returned: unknown;
  calls.heartbeat.enter(input, sequence, index);
  try {
    returned = transform(text, { ...sourceInfo, ...factsOf(line) });
    if (typeof (returned as PromiseLike<unknown>)?.then === 'function') returned = Promise.resolve(returned);
  } catch (error) {
    calls.returned();
    fail(describeThrown(error, url));
    return;
  }
  if (!(returned instanceof Promise)) {
    accept(returned);
    calls.returned();
    return;
  }

  const promise = returned;
  const settled = new Promise<void>((resolve, reject) => {
    const isInTime = calls.wait(input, timeoutMs, () => resolve(fail(tooSlow(timeoutMs))));
    promise
      .then(
        (value) => isInTime() && accept(value),
        (error) => isInTime() && fail(describeThrown(error, url)),
      )
      .then(() => resolve(), reject);
  });
  // The chunk awaits this only after its last line has begun.
  settled.catch(() => {});
  preparation.calls.push(settled);
}
