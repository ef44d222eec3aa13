import type { Destination } from '../append/destination';
import type { Positions } from '../checkpoint/positions';
import type { Saver } from '../checkpoint/saver';
import { hasSeparateInputs, type Plan } from '../plan';
import type { BadLines } from '../rejects/bad-lines';
import type { Run } from '../run';
import { AtLeastOnce } from './at-least-once';
import { TopicRefusal } from './refused-lines';
import { WINDOW_BYTES, Window } from './window';

/** The inputs divide the window, but a smaller part than this would slow a backlog down. */
const MIN_PART_BYTES = 1024 * 1024;

/** With nothing to repeat and no new lines to let by, the window only bounds the text that is kept for the rejects. */
const BACKFILL_BYTES = 64 * 1024 * 1024;

/** A committer for each input, so that a topic that fails holds up only the inputs that write to it. */
export function separateCommitters(
  plan: Plan,
  positions: Positions,
  saver: Saver,
  badLines: BadLines[],
  destination: Destination | undefined,
  run: Run,
): AtLeastOnce[] {
  const part = Math.max(MIN_PART_BYTES, Math.floor(WINDOW_BYTES / plan.inputs.length));
  const { windowBytes = plan.keepsPositions ? part : BACKFILL_BYTES } = plan;
  return plan.inputs.map((_, index) => {
    function onFailure(error: Error): void {
      const isOwn = error instanceof TopicRefusal && hasSeparateInputs(plan) && !run.failure;
      if (isOwn) reportStoppedInput(plan, run, index, error.message);
      else run.fail(error.message);
    }
    // A follower's linger is short, and one input's stalled topic would hold up a flush for all.
    const endLinger = plan.follow ? undefined : destination?.endLinger;
    const window = new Window(windowBytes, run.clock);
    return new AtLeastOnce({
      window,
      positions,
      saver,
      badLines: badLines[index],
      run,
      endLinger,
      onFailure,
    });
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
  if (inputFailures.set(index, reason).size === plan.inputs.length || !plan.follow) run.fail(reason);
  else run.warn(`${reason} The other inputs go on.`);
}
