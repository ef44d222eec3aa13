import type { Arena } from '../arena';
import { TOPIC_ERROR_BYTES, TopicField, topicAt, topicErrorByteAt } from '../layout';

/** A reader gives up after this many tries: the sender may have been killed in the middle of a write. */
const MAX_READS = 1000;

export interface TopicError {
  code: string;
  message: string;
  atMs: number;
}

/** Each topic's figures and last error. The sender writes them, and any thread reads them with no lock. */
export class TopicCounters {
  constructor(private readonly arena: Arena) {}

  /** Counts records that have left their deque and have no outcome yet. The amounts are negative when they get one. */
  addHeld(topic: number, records: number, bytes: number): void {
    this.#add(topic, TopicField.heldRecords, records);
    this.#add(topic, TopicField.heldBytes, bytes);
  }

  holdsRecords(topic: number): boolean {
    return this.read(topic, TopicField.heldRecords) > 0;
  }

  addDelivered(topic: number, records: number): void {
    this.#add(topic, TopicField.delivered, records);
  }

  addFailed(topic: number, records: number, mayBeWritten: boolean): void {
    this.#add(topic, mayBeWritten ? TopicField.unknown : TopicField.failed, records);
  }

  /** A message that is too long loses its end. */
  setLastError(topic: number, { code, message, atMs }: TopicError): void {
    const { words, floats, bytes } = this.arena;
    const at = topicAt(topic);
    Atomics.add(words, at + TopicField.errorVersion, 1);
    words[at + TopicField.errorBytes] = bytes.write(
      `${code} ${message}`,
      topicErrorByteAt(topic),
      TOPIC_ERROR_BYTES,
    );
    floats[(at + TopicField.errorAtMs) >> 1] = atMs;
    Atomics.add(words, at + TopicField.errorVersion, 1);
  }

  clear(topic: number): void {
    this.arena.words.fill(0, topicAt(topic) + TopicField.errorBytes, topicAt(topic + 1));
  }

  read(topic: number, field: TopicField): number {
    return this.arena.floats[(topicAt(topic) + field) >> 1];
  }

  lastError(topic: number): TopicError | null {
    const { words, bytes } = this.arena;
    const at = topicAt(topic);
    const start = topicErrorByteAt(topic);
    for (let reads = 0; reads < MAX_READS; reads++) {
      const version = Atomics.load(words, at + TopicField.errorVersion);
      const text = bytes.toString('utf8', start, start + words[at + TopicField.errorBytes]);
      const atMs = this.read(topic, TopicField.errorAtMs);
      // An atomic add of 0 is a fence on arm64, which a load is not, so the reads above stay above it.
      if (version % 2 !== 0 || Atomics.add(words, at + TopicField.errorVersion, 0) !== version) continue;
      const space = text.indexOf(' ');
      return space < 0 ? null : { code: text.slice(0, space), message: text.slice(space + 1), atMs };
    }
    return null;
  }

  #add(topic: number, field: TopicField, amount: number): void {
    this.arena.floats[(topicAt(topic) + field) >> 1] += amount;
  }
}
