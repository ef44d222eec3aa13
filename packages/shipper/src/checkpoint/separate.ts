import type { Destination } from '../append/destination';
import { TopicRefusal } from '../append/refusals';
import type { InputWaits } from '../monitoring/input-waits';
import type { Plan } from '../plan';
import type { Run } from '../run';
import { type Appended, Checkpointer, windowOfEach } from './checkpointer';
import type { Checkpoint } from './open';

interface Parts {
  plan: Plan;
  checkpoint: Checkpoint;
  destination: Destination;
  syncRejects(): Promise<void>;
  waits: InputWaits;
  run: Run;
}

/** A checkpointer for each input, which waits only for the topics that the input has written to. */
export function separateCheckpointers(parts: Parts): Checkpointer[] {
  const { plan, checkpoint, destination, syncRejects, waits, run } = parts;
  const { inputs, follow, windowBytes = windowOfEach(inputs.length) } = plan;
  return inputs.map(({ topic: ownTopic }, index) => {
    const name = `Input ${index + 1}`;

    async function flush({ otherTopics, sinceMs }: Appended): Promise<void> {
      // Progress that has no records need not wait for those of another input.
      const topics = sinceMs === Infinity ? [] : [ownTopic as string, ...otherTopics];
      await Promise.all(
        topics.map((topic) => waits.during(name, topic, destination.flushTopic(topic, sinceMs))),
      );
      // Only now, because a record that a broker refuses may go to the rejects.
      await syncRejects();
    }

    function onFailure(error: Error): void {
      if (error instanceof TopicRefusal) reportStoppedInput(plan, run, index, error.message);
      else run.fail(error.message);
    }

    return new Checkpointer({ follow, windowBytes }, checkpoint, flush, onFailure);
  });
}

/** Names an input once, however many causes it meets. The run ends with its last input. */
export function reportStoppedInput(plan: Plan, run: Run, index: number, cause: string): void {
  const { inputFailures } = run;
  if (inputFailures.has(index)) return;
  const remedy = plan.checkpoint
    ? 'Once that is mended, restart the agent, and the input goes on from its last acknowledged line.'
    : 'There is no checkpoint, so a restart cannot go on from its last acknowledged line.';
  const reason = `Input ${index + 1} has stopped. ${cause} ${remedy}`;
  if (inputFailures.set(index, reason).size === plan.inputs.length) run.fail(reason);
  else run.warn(`${reason} The other inputs go on.`);
}
