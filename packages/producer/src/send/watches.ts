import type { ProducerError } from '../types';
import type { WaitingSend } from './topic-state';

interface Watch {
  readonly lastSerial: number;
  left: number;
  error: ProducerError | null;
  done(error: ProducerError | null): void;
}

/** Calls that wait until the sends that were waiting at some moment have left, such as a flush or a commit. */
export class Watches {
  /** These are in the order of their `lastSerial`. */
  readonly #watches = new Set<Watch>();

  /** Returns a way to stop. */
  add(lastSerial: number, sends: number, done: Watch['done']): () => void {
    const watch: Watch = { lastSerial, left: sends, error: null, done };
    if (sends === 0) done(null);
    else this.#watches.add(watch);
    return () => this.#watches.delete(watch);
  }

  /** Counts these sends off, in one pass over the watches. Returns the calls to those that are now over. */
  countOff(sends: readonly WaitingSend[]): (() => void)[] {
    if (this.#watches.size === 0) return [];
    const bySerial = sends.filter(({ isProbe }) => !isProbe).sort((one, other) => one.serial - other.serial);
    const endings: (() => void)[] = [];
    let covered = 0;
    let error: ProducerError | null = null;
    for (const watch of this.#watches) {
      for (; bySerial[covered]?.serial <= watch.lastSerial; covered++) error ??= bySerial[covered].error;
      watch.error ??= error;
      watch.left -= covered;
      if (watch.left > 0) continue;
      this.#watches.delete(watch);
      endings.push(() => watch.done(watch.error));
    }
    return endings;
  }
}
