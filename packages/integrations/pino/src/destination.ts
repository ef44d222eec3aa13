import type { Producer, Topic } from 'millrace';

export interface DestinationOptions {
  topic: string;
  /** A key for every line, such as the host's name. It keeps the lines in one partition, and so in order. */
  key?: string;
  /** While the buffer is full: `'block'` (the default) waits up to `maxBlockMs` for room, `'drop'` does not. */
  whenFull?: 'block' | 'drop';
}

export interface Destination {
  /** How pino tells a stream from options in `pino(destination)`. */
  readonly writable: true;
  /** Lines that the producer did not take: no room, too large, or closed. */
  readonly dropped: number;
  write(line: string): void;
  /** Calls back once Kafka has acknowledged the lines so far, or they are in the producer's spool. */
  flush(done?: (error?: Error) => void): void;
  /** Pino calls this after each `fatal` line. */
  flushSync(): void;
}

const FATAL_FLUSH_MS = 5000;
const WARNING_INTERVAL_MS = 10_000;

/** A pino destination that appends each line to shared memory before the logging call returns. */
export function destination(producer: Producer, options: DestinationOptions): Destination {
  const { topic, key, whenFull = 'block', ...unknown } = options ?? {};
  const problem = findProblem(producer, { topic, key, whenFull }, Object.keys(unknown));
  if (problem) throw Object.assign(new TypeError(problem), { code: 'INVALID_OPTION' });
  // A function partitioner would make the first lines wait for Kafka.
  return new TopicDestination(producer, producer.topic(topic, { partitioner: 'murmur2' }), key, whenFull);
}

function findProblem(producer: Producer, options: DestinationOptions, unknown: string[]): string | null {
  if (typeof producer?.topic !== 'function') {
    return 'destination takes a producer first: the result of createProducer, or of "await attach(handle)".';
  }
  if (unknown.length > 0) {
    return `Unknown option ${JSON.stringify(unknown[0])}. A pino destination takes topic, key and whenFull.`;
  }
  if (typeof options.topic !== 'string') return 'A pino destination needs a topic: { topic: "logs" }.';
  if (options.key !== undefined && typeof options.key !== 'string') return 'key must be a string.';
  if (options.whenFull !== 'block' && options.whenFull !== 'drop')
    return 'whenFull must be "block" or "drop".';
  return null;
}

class TopicDestination implements Destination {
  readonly writable = true;
  dropped = 0;
  readonly #producer: Producer;
  readonly #topic: Topic;
  readonly #key: string | undefined;
  readonly #blocks: boolean;
  #nextWarningAtMs = 0;

  constructor(producer: Producer, topic: Topic, key: string | undefined, whenFull: 'block' | 'drop') {
    this.#producer = producer;
    this.#topic = topic;
    this.#key = key;
    this.#blocks = whenFull === 'block';
  }

  /** Never throws: logging must not break the code that logs. */
  write(line: string): void {
    const message = { key: this.#key, value: withoutLineEnd(line) };
    try {
      if (this.#blocks) this.#topic.appendSync(message);
      else if (!this.#topic.tryAppend(message)) this.#drop('The buffer is full.');
    } catch (error) {
      this.#drop((error as Error).message);
    }
  }

  flush(done?: (error?: Error) => void): void {
    // A failed line has already gone to the producer's onError, so without a callback it is not silent.
    this.#producer.persist().then(
      () => done?.(),
      (error) => done?.(error),
    );
  }

  flushSync(): void {
    this.#producer.flushSync({ timeoutMs: FATAL_FLUSH_MS });
  }

  /** Warnings are spaced out, because a program may well log them. */
  #drop(reason: string): void {
    this.dropped++;
    const nowMs = performance.now();
    if (nowMs < this.#nextWarningAtMs) return;
    this.#nextWarningAtMs = nowMs + WARNING_INTERVAL_MS;
    process.emitWarning(
      `Dropped a log line for topic "${this.#topic.name}" (${this.dropped} so far). ${reason}`,
      { code: 'MILLRACE_LOG_DROPPED' },
    );
  }
}

function withoutLineEnd(line: string): string {
  if (line.endsWith('\r\n')) return line.slice(0, -2);
  return line.endsWith('\n') ? line.slice(0, -1) : line;
}
