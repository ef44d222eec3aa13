import type { Cancel, Clock } from '../clock';
import { counted } from '../figures';

const PERIOD_MS = 60_000;
const MAX_OF_A_KIND = 10;

/** A message without its numbers, paths and quoted names. */
const wordingOf = (message: string) =>
  message
    .split(' ')
    .filter((word) => /^[a-z]+[,.]?$/i.test(word))
    .join(' ');

/** Bounds the rate of warnings. A shipper may be following the very file that its own warnings go to. */
export class LimitedWarnings {
  private readonly kinds = new Map<string, { count: number; last: string }>();
  private cancel?: Cancel;

  constructor(
    private readonly clock: Clock,
    private readonly say: (message: string) => void,
  ) {}

  give(message: string, kind = wordingOf(message)): void {
    const count = (this.kinds.get(kind)?.count ?? 0) + 1;
    this.kinds.set(kind, { count, last: message });
    this.cancel ??= this.clock.after(PERIOD_MS, () => this.flush(), 'background');
    if (count <= MAX_OF_A_KIND) this.say(message);
  }

  /** Ends the period. */
  flush(): void {
    this.cancel?.();
    this.cancel = undefined;
    for (const { count, last } of this.kinds.values()) {
      if (count > MAX_OF_A_KIND)
        this.say(`Left out ${counted(count - MAX_OF_A_KIND, 'warning')} like this: ${last}`);
    }
    this.kinds.clear();
  }
}
