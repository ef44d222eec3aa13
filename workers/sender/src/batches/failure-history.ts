import type { Failure } from '@millrace/contract';
import { MAX_TOPICS } from '@millrace/shared-memory';
import type { ThreadLink } from './thread-link';

/** A failure, and how many records had failed with it. That count orders the failures. */
interface Noted {
  failure: Failure;
  count: number;
}

/** The latest failure of one topic, or of all, and the latest that no promise or callback has heard of. */
class Latest {
  any: Noted | undefined;
  unheard: Noted | undefined;
  /** For each thread, the count up to which its flushes have reported. */
  readonly reported = new WeakMap<ThreadLink, number>();
}

/** Remembers enough of past failures for a flush to report those that its thread has not been told of. */
export class FailureHistory {
  readonly #all = new Latest();
  /** The topic that has gone longest without a failure is first. */
  readonly #byTopic = new Map<string, Latest>();
  /** Stands for the topics that no longer fit, so that a flush may fail needlessly, but never succeeds wrongly. */
  readonly #forgotten = new Latest();

  note(topic: string, noted: Noted, isUnheard: boolean): void {
    const latest =
      this.#byTopic.get(topic) ?? Object.assign(new Latest(), { unheard: this.#forgotten.unheard });
    this.#byTopic.delete(topic);
    this.#byTopic.set(topic, latest);
    latest.any = this.#all.any = noted;
    if (isUnheard) latest.unheard = this.#all.unheard = noted;
    if (this.#byTopic.size <= MAX_TOPICS) return;
    const [[name, { any, unheard }]] = this.#byTopic;
    this.#byTopic.delete(name);
    this.#forgotten.any = any;
    if (unheard && unheard.count > (this.#forgotten.unheard?.count ?? 0)) this.#forgotten.unheard = unheard;
  }

  /** The latest failure after the one with this count. */
  since(count: number, topic?: string): Failure | null {
    const { any } = this.#latestOf(topic);
    return any && any.count > count ? any.failure : null;
  }

  /** The latest failure that nothing awaited, unless a flush of this thread has reported it. */
  unreported(link: ThreadLink, topic?: string): Failure | null {
    const { unheard, reported } = this.#latestOf(topic);
    const count = Math.max(reported.get(link) ?? 0, this.#all.reported.get(link) ?? 0);
    return unheard && unheard.count > count ? unheard.failure : null;
  }

  markReported(link: ThreadLink, topic?: string): void {
    const latest = this.#latestOf(topic);
    if (latest !== this.#forgotten) latest.reported.set(link, latest.unheard?.count ?? 0);
  }

  #latestOf(topic?: string): Latest {
    return topic === undefined ? this.#all : (this.#byTopic.get(topic) ?? this.#forgotten);
  }
}
