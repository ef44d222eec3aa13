import type { Waiting } from '../records/outgoing';
import type { Route } from './route';

/** The lane of records that have no partition yet. All later records of the topic stay behind them. */
export const ENTRANCE = -1;

/** One thread's waiting records for one partition, oldest first. Any of them can leave at no cost. */
export class Lane {
  head: Waiting | null = null;
  #tail: Waiting | null = null;

  constructor(
    readonly route: Route,
    /** A partition's id, or `ENTRANCE`. */
    readonly key: number,
  ) {}

  push(waiting: Waiting): void {
    waiting.lane = this;
    waiting.previous = this.#tail;
    waiting.next = null;
    if (this.#tail) this.#tail.next = waiting;
    else this.head = waiting;
    this.#tail = waiting;
  }

  remove({ previous, next }: Waiting): void {
    if (previous) previous.next = next;
    else this.head = next;
    if (next) next.previous = previous;
    else this.#tail = previous;
  }
}
