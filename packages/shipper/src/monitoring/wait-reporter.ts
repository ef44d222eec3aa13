import type { BrokerStatus, Stats } from 'millrace';
import type { Cancel } from '../clock';
import type { Run } from '../run';

export const LOOK_MS = 1000;

/** How long something may wait before the user is told why. */
export const STALL_MS = 5000;

/** While the wait lasts, a new reason is told at most this often, and the same one is repeated this often. */
const NEW_REASON_MS = 20_000;
const SAME_REASON_MS = 300_000;

function troubleOf({ state, requestsInFlight }: BrokerStatus): string | undefined {
  if (state === 'connecting') return 'has not answered a new connection';
  if (state === 'down') return 'cannot be reached';
  if (state === 'throttled') return 'is holding the shipper to its quota';
  return requestsInFlight > 0 ? 'has not answered a request' : undefined;
}

/** Which brokers hold things up, and the latest error if it came during the last `waitedMs`. */
export function brokerTroubles({ brokers, lastError }: Stats, waitedMs: number, wallMs: number): string[] {
  const troubles = brokers.flatMap((broker) => {
    const trouble = troubleOf(broker);
    return trouble ? `${broker.host}:${broker.port} ${trouble}.` : [];
  });
  const isRecent = lastError && wallMs - lastError.atMs <= waitedMs + LOOK_MS;
  return isRecent ? [...troubles, lastError.message] : troubles;
}

/** Tells the user when the run waits for the cluster, for what, and when that is over. */
export class WaitReporter {
  /** Questions that the cluster has not answered. One with no topic asks whether it is there at all. */
  private readonly questions = new Set<{ topic: string | undefined; sinceMs: number }>();
  private cancel: Cancel;
  private told?: { reason: string; atMs: number };

  constructor(
    private readonly producer: { stats(): Stats },
    private readonly run: Pick<Run, 'warn' | 'failure' | 'clock'>,
  ) {
    this.cancel = this.lookIn(STALL_MS);
  }

  close(): void {
    this.cancel();
  }

  during<T>(topic: string | undefined, answer: Promise<T>): Promise<T> {
    const question = { topic, sinceMs: this.run.clock.now() };
    this.questions.add(question);
    return answer.finally(() => this.questions.delete(question));
  }

  announce(reason: string): void {
    const { told } = this;
    const atMs = this.run.clock.now();
    if (told && atMs - told.atMs < (told.reason === reason ? SAME_REASON_MS : NEW_REASON_MS)) return;
    this.told = { reason, atMs };
    this.run.warn(`Waiting for the brokers. ${reason}`.trim());
  }

  private lookIn(ms: number): Cancel {
    return this.run.clock.after(ms, () => this.look(), 'background');
  }

  private look(): void {
    const stats = this.producer.stats();
    const nowMs = this.run.clock.now();
    const questions = [...this.questions];
    const waitedMs = Math.max(
      stats.buffer.oldestRecordAgeMs,
      ...questions.map(({ sinceMs }) => nowMs - sinceMs),
    );
    // No wait can be long enough any sooner, and a quiet run should sleep.
    this.cancel = this.lookIn(this.told ? LOOK_MS : Math.max(LOOK_MS, STALL_MS - waitedMs));
    if (waitedMs >= STALL_MS) {
      const topics = new Set(questions.flatMap(({ topic }) => topic ?? []));
      const unfound = [...topics].map(
        (topic) => `The topic "${topic}" has not been found. If it does not exist, create it.`,
      );
      this.announce([...brokerTroubles(stats, waitedMs, this.run.clock.wallMs()), ...unfound].join(' '));
    } else if (this.told && questions.length === 0) {
      this.told = undefined;
      if (!this.run.failure) this.run.warn('The wait for the brokers is over.');
    }
  }
}
