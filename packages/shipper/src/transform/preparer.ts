import { setImmediate as letLoopTurn } from 'node:timers/promises';
import type { Sequencer } from '../append/sequencer';
import type { Divided } from '../format/divide';
import { BAD_BEFORE, causeOf, LineError } from '../line-error';
import type { Chunk } from '../pipeline/task';
import type { Recipe } from '../recipe';
import type { Calls } from './calls';
import { ChunkMessages } from './chunk-messages';
import { factsOf, type Line } from './source-facts';
import { Steps } from './steps';
import { asBuffer, describeThrown, messagesFrom, type OwnMessage, type Transform } from './transform';

/** What became of a line: its messages, or the reason why it is bad. */
export type Prepared = OwnMessage[] | string;

export interface Preparation {
  /** One for each span. They end at or soon after the first bad line, unless those are skipped. */
  lines: Prepared[];
  messages: ChunkMessages;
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
  private readonly steps: Steps;

  constructor(
    private readonly recipe: Recipe,
    private readonly sequencer: Sequencer,
    private readonly transformer?: Transformer,
  ) {
    this.steps = new Steps(recipe);
  }

  /** Resolves when every line has been begun, so that the next chunk's calls can overlap this one's. */
  async prepare(chunk: Chunk, spans: Divided): Promise<Preparation> {
    const { recipe, transformer, sequencer } = this;
    const messages = new ChunkMessages(recipe, this.steps, chunk, spans);
    // An earlier attempt at the chunk may have appended its first lines.
    const lines: Prepared[] = Array(chunk.retry?.progress?.index ?? 0).fill([]);
    const preparation: Preparation = { lines, messages, calls: [], hasBadLine: false };
    for (let index = lines.length; index < spans.starts.length; index++) {
      // Every other thread may be waiting for an earlier chunk of this one.
      if (index % LINES_PER_LOOK === 0 && sequencer.hasCome) await letLoopTurn();
      while (transformer && !transformer.calls.hasRoom(chunk.input, transformer.concurrency)) {
        await transformer.calls.vacancy();
      }
      if (preparation.hasBadLine && !recipe.skipBadLines) break;
      try {
        if (chunk.skipped?.has(index)) throw new LineError(BAD_BEFORE);
        const line = messages.read(index);
        if (!line) lines[index] = [];
        else if (transformer) call(transformer, chunk, line, messages, preparation);
        else lines[index] = [messages.only(line)];
      } catch (error) {
        markBad(preparation, index, causeOf(error));
      }
    }
    return preparation;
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
