import type { Cancel, Clock } from '../../clock';

/** At most one timer for each key. */
export class Timers<Key> {
  private readonly timers = new Map<Key, Cancel>();
  private isClosed = false;

  constructor(
    private readonly clock: Clock,
    private readonly onDue: (key: Key) => void,
  ) {}

  /** Replaces the key's timer. */
  set(key: Key, ms: number): void {
    this.clear(key);
    if (this.isClosed) return;
    const onDue = () => {
      this.timers.delete(key);
      this.onDue(key);
    };
    this.timers.set(key, this.clock.after(Math.max(1, ms), onDue));
  }

  has(key: Key): boolean {
    return this.timers.has(key);
  }

  clear(key: Key): void {
    this.timers.get(key)?.();
    this.timers.delete(key);
  }

  close(): void {
    this.isClosed = true;
    for (const key of this.timers.keys()) this.clear(key);
  }
}
