import type { Producer, Stats } from 'millrace';
import type { Run } from '../run';
import { UNHEALTHY_AFTER_MS } from './health';
import { brokerTroubles, LOOK_MS, STALL_MS } from './wait-reporter';

interface Wait {
  input: string;
  topic: string;
  sinceMs: number;
  /** Set once the wait is long. A partition that has no leader causes no error, so the cluster is asked for those. */
  leaderless?: number[];
  isTold: boolean;
}

const ageOf = ({ sinceMs }: Wait) => performance.now() - sinceMs;

function describe(wait: Wait, stats: Stats): string {
  const { input, topic, leaderless = [] } = wait;
  const { lastError = null } = stats.topics?.find(({ name }) => name === topic) ?? {};
  const causes = brokerTroubles({ ...stats, lastError }, ageOf(wait) + STALL_MS);
  if (leaderless.length > 0) causes.push(`Partitions with no leader: ${leaderless.join(', ')}.`);
  return [`${input} waits for the topic "${topic}".`, ...causes].join(' ');
}

/** Names the inputs that wait for a topic's acknowledgements, which the progress of the others would hide. */
export class InputWaits {
  private readonly waits = new Set<Wait>();
  private readonly timer = setInterval(() => this.look(), LOOK_MS).unref();

  constructor(
    private readonly producer: Pick<Producer, 'stats' | 'topic'>,
    private readonly run: Pick<Run, 'warn'>,
  ) {}

  async during(input: string, topic: string, flush: Promise<void>): Promise<void> {
    const wait = { input, topic, sinceMs: performance.now(), isTold: false };
    this.waits.add(wait);
    await flush.finally(() => this.waits.delete(wait));
    if (wait.isTold) this.run.warn(`${input} no longer waits for the topic "${topic}".`);
  }

  /** The waits that make the run unhealthy. */
  problems(): string[] {
    const long = [...this.waits].filter((wait) => ageOf(wait) >= UNHEALTHY_AFTER_MS);
    if (long.length === 0) return [];
    const stats = this.producer.stats({ topics: true });
    return long.map((wait) => describe(wait, stats));
  }

  close(): void {
    clearInterval(this.timer);
  }

  private look(): void {
    for (const wait of this.waits) if (!wait.leaderless && ageOf(wait) >= STALL_MS) void this.tell(wait);
  }

  private async tell(wait: Wait): Promise<void> {
    const { producer } = this;
    wait.leaderless = [];
    const partitions = await producer
      .topic(wait.topic)
      .partitions({ timeoutMs: LOOK_MS })
      .catch(() => []);
    wait.leaderless = partitions.filter(({ leader }) => leader === null).map(({ id }) => id);
    wait.isTold = this.waits.has(wait);
    if (wait.isTold) this.run.warn(describe(wait, producer.stats({ topics: true })));
  }
}
