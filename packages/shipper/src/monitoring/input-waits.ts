import type { Producer } from 'millrace';
import { type Cancel, every } from '../clock';
import type { AtLeastOnce } from '../commit/at-least-once';
import type { Plan } from '../plan';
import type { Run } from '../run';
import { UNHEALTHY_AFTER_MS } from './health';
import { brokerTroubles, LOOK_MS, STALL_MS } from './wait-reporter';

interface Wait {
  /** How far the input had come when it began to wait. */
  committedBytes: number;
  sinceMs: number;
  /** Set once the wait is long. */
  told?: Promise<{ awaited: string; problem: string }>;
}

/** Names the inputs that wait for a topic's acknowledgements or for room in the buffer, which the progress of the others would hide. */
export class InputWaits {
  readonly close: Cancel;
  private readonly waits = new Map<number, Wait>();

  constructor(
    committers: readonly AtLeastOnce[],
    /** Whether the input has read text that is not in the producer yet. */
    private readonly hasWaitingText: (input: number) => boolean,
    private readonly producer: Pick<Producer, 'stats' | 'topic'>,
    private readonly plan: Plan,
    private readonly run: Run,
  ) {
    this.close = every(run.clock, LOOK_MS, () =>
      committers.forEach((committer, index) => void this.look(committer, index)),
    );
  }

  private async look({ awaitedTopics, window }: AtLeastOnce, index: number): Promise<void> {
    const { clock, problems, warn } = this.run;
    const name = `Input ${index + 1}`;
    const { committedBytes } = window;
    const wait = this.waits.get(index);
    const isWaiting =
      awaitedTopics.length > 0 || (this.hasWaitingText(index) && this.producer.stats().buffer.waiters > 0);
    if (!wait || wait.committedBytes !== committedBytes || !isWaiting) {
      if (isWaiting) this.waits.set(index, { committedBytes, sinceMs: clock.now() - LOOK_MS / 2 });
      else this.waits.delete(index);
      problems.delete(wait);
      if (wait?.told) warn(`${name} no longer waits for ${(await wait.told).awaited}.`);
      return;
    }
    const waitedMs = clock.now() - wait.sinceMs;
    if (waitedMs < STALL_MS) return;
    wait.told ??= this.tell(name, this.awaitedBeforeAppend(index), awaitedTopics, waitedMs);
    const { problem } = await wait.told;
    if (waitedMs >= UNHEALTHY_AFTER_MS && this.waits.get(index) === wait) problems.set(wait, problem);
  }

  /** This thread cannot see whether a chunk is still being transformed. */
  private awaitedBeforeAppend(index: number): string {
    return `room in the buffer${this.plan.inputs[index].recipe.transform ? ' or for its transform' : ''}`;
  }

  private async tell(name: string, withoutTopic: string, topics: readonly string[], waitedMs: number) {
    const described = await Promise.all(topics.map((topic) => this.describe(topic, waitedMs)));
    const [worst] = described.sort((a, b) => b.causes.length - a.causes.length);
    const awaited = worst ? `the topic "${worst.topic}"` : withoutTopic;
    const problem = [`${name} waits for ${awaited}.`, ...(worst?.causes ?? [])].join(' ');
    this.run.warn(problem);
    return { awaited, problem };
  }

  private async describe(topic: string, waitedMs: number) {
    const { producer } = this;
    // A partition that has no leader causes no error, so the cluster is asked for those.
    const partitions = await producer
      .topic(topic)
      .partitions({ timeoutMs: LOOK_MS })
      .catch(() => []);
    const leaderless = partitions.filter(({ leader }) => leader === null).map(({ id }) => id);
    const stats = producer.stats({ topics: true });
    const { lastError = null } = stats.topics.find(({ name }) => name === topic) ?? {};
    const causes = brokerTroubles({ ...stats, lastError }, waitedMs + STALL_MS, this.run.clock.wallMs());
    if (leaderless.length > 0) causes.push(`Partitions with no leader: ${leaderless.join(', ')}.`);
    return { topic, causes };
  }
}
