import { Writable } from 'node:stream';
import type { Message, OnOutcome, Topic } from 'millrace';

export interface WriteStreamOptions<Chunk, V, K> {
  /** Turns a chunk into a message. Without it, each chunk must be a message already. */
  toMessage?: (chunk: Chunk) => Message<V, K>;
  /** Destroys the stream. Records that it has already queued are still delivered. */
  signal?: AbortSignal;
}

/**
 * An object stream that makes one record of each chunk. It holds its source back while the producer's
 * buffer is full, finishes once Kafka has acknowledged every record, and fails with the first that fails.
 */
export function createWriteStream<V, K, Chunk = Message<V, K>>(
  topic: Topic<V, K>,
  options: WriteStreamOptions<Chunk, V, K> = {},
): Writable {
  if (typeof topic?.tryAppendMany !== 'function') {
    const message = "createWriteStream takes a topic object: createWriteStream(producer.topic('name')).";
    throw Object.assign(new TypeError(message), { code: 'INVALID_OPTION' });
  }
  return new TopicStream(topic, options);
}

type Done = (error?: Error | null) => void;

class TopicStream<Chunk, V, K> extends Writable {
  readonly #topic: Topic<V, K>;
  readonly #toMessage: WriteStreamOptions<Chunk, V, K>['toMessage'];
  /** Ends this stream's wait for room in the producer's buffer. */
  readonly #stopWaiting = new AbortController();
  #unacknowledged = 0;
  #finish: Done | null = null;
  #failureReported = false;

  constructor(topic: Topic<V, K>, { toMessage, signal }: WriteStreamOptions<Chunk, V, K>) {
    super({ objectMode: true, signal });
    this.#topic = topic;
    this.#toMessage = toMessage;
    // Corked or queued chunks are appended together, except with `toMessage`, which may reuse one object or buffer.
    if (!toMessage)
      this._writev = (queued, done) =>
        this.#append(
          queued.map(({ chunk }) => chunk),
          0,
          done,
        );
  }

  /** Appends at once, so that a flush, a close or an exit just after `write` includes the record. */
  override _write(chunk: Chunk, _encoding: string, done: Done): void {
    let message: Message<V, K>;
    try {
      message = this.#toMessage ? this.#toMessage(chunk) : (chunk as Message<V, K>);
    } catch (error) {
      done(error as Error);
      return;
    }
    this.#append([message], 0, done);
  }

  override _final(done: Done): void {
    if (this.#unacknowledged === 0) done();
    else this.#finish = done;
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#stopWaiting.abort();
    done(error);
  }

  /** Appends the messages from an index on, and waits whenever the buffer is full. */
  #append(messages: Message<V, K>[], from: number, done: Done): void {
    let next = from;
    try {
      while (next < messages.length) {
        const taken = this.#topic.tryAppendMany(messages, next, this.#onOutcome) - next;
        if (taken === 0) break;
        this.#unacknowledged += taken;
        next += taken;
      }
    } catch (error) {
      done(error as Error);
      return;
    }
    if (next === messages.length) done();
    else this.#appendWhenReady(messages, next, done);
  }

  #appendWhenReady(messages: Message<V, K>[], from: number, done: Done): void {
    const { signal } = this.#stopWaiting;
    const resume = () => (signal.aborted ? done(signal.reason) : this.#append(messages, from, done));
    this.#topic.ready({ signal }).then(resume, done);
  }

  readonly #onOutcome: OnOutcome = (error) => {
    this.#unacknowledged--;
    if (error) this.#reportFailure(error);
    else if (this.#unacknowledged === 0 && !this.destroyed) this.#finish?.();
  };

  #reportFailure(error: Error): void {
    if (this.#failureReported) return;
    this.#failureReported = true;
    // A destroyed stream can emit no error, and a lost record must never be silent.
    if (this.destroyed) process.emitWarning(error);
    else this.destroy(error);
  }
}
