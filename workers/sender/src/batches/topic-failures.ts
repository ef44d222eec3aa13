import type { Failure } from '@millrace/contract';
import { MAX_TOPICS } from '@millrace/shared-memory';
import type { ThreadLink } from './thread-link';

interface Latest {
  failure: Failure;
  /** How many records of all topics had failed, with this one. */
  failures: number;
  /** The same for those with no promise or callback, as of the topic's latest. It is 0 if there was none. */
  promiseFreeFailures: number;
  /** The threads whose flush of the topic has told of that one. */
  told: WeakSet<ThreadLink>;
}

/** Each topic's latest failure, for the flushes of one topic. */
export class TopicFailures {
  /** The topic that has gone longest without a failure is first. */
  readonly #byTopic = new Map<string, Latest>();
  /** Stands for the topics that no longer fit, so that a flush may fail needlessly, but never succeeds wrongly. */
  #forgotten: Latest | undefined;

  note(topic: string, failure: Failure, failures: number): void {
    const latest = this.#byTopic.get(topic) ?? this.#forgotten;
    this.#byTopic.delete(topic);
    this.#byTopic.set(topic, {
      failure,
      failures,
      promiseFreeFailures: latest?.promiseFreeFailures ?? 0,
      told: latest && latest !== this.#forgotten ? latest.told : new WeakSet(),
    });
    if (this.#byTopic.size <= MAX_TOPICS) return;
    const [[name, oldest]] = this.#byTopic;
    const promiseFreeFailures = Math.max(
      oldest.promiseFreeFailures,
      this.#forgotten?.promiseFreeFailures ?? 0,
    );
    this.#byTopic.delete(name);
    this.#forgotten = { ...oldest, promiseFreeFailures };
  }

  /** Call after `note`, if some of those records have no promise or callback. */
  notePromiseFree(topic: string, promiseFreeFailures: number): void {
    const latest = (this.#byTopic.get(topic) ?? this.#forgotten) as Latest;
    latest.promiseFreeFailures = promiseFreeFailures;
    latest.told = new WeakSet();
  }

  /** The failure that this thread's flush of the topic must report, if any. */
  take(link: ThreadLink, topic: string, failuresAtCall: number): Failure | null {
    const own = this.#byTopic.get(topic);
    const latest = own ?? this.#forgotten;
    if (!latest) return null;
    const isUnseen = latest.promiseFreeFailures > link.promiseFreeFailuresSeen && !own?.told.has(link);
    own?.told.add(link);
    return isUnseen || latest.failures > failuresAtCall ? latest.failure : null;
  }
}
