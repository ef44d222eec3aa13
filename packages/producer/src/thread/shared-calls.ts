import { setImmediate } from 'node:timers';
import type { ProducerError } from '../types';

type Done = (error: ProducerError | null) => void;

interface Round {
  callers: Set<Done>;
  stop?: () => void;
}

/** Lets the calls of one turn of the event loop share one request. It starts after all of them, so it covers each. */
export class SharedCalls {
  #next: Round | null = null;

  /** `start` returns a way to stop. */
  constructor(private readonly start: (done: Done) => () => void) {}

  /** Returns a way to leave. The request is withdrawn once nobody awaits it. */
  join(done: Done): () => void {
    const round = this.#next ?? this.#openRound();
    round.callers.add(done);
    return () => {
      if (round.callers.delete(done) && round.callers.size === 0) round.stop?.();
    };
  }

  #openRound(): Round {
    const round: Round = { callers: new Set() };
    this.#next = round;
    setImmediate(() => {
      this.#next = null;
      if (round.callers.size === 0) return;
      round.stop = this.start((error) => {
        const callers = [...round.callers];
        round.callers.clear();
        for (const done of callers) done(error);
      });
    });
    return round;
  }
}
