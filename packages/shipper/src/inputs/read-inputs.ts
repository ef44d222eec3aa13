import type { Places } from '../checkpoint/places';
import { coverageOf } from '../fields/overlap';
import type { Pipeline } from '../pipeline/pipeline';
import type { Plan } from '../plan';
import type { InputState, Run } from '../run';
import { Feeder } from './feeder';
import { Backfill } from './files/backfill';
import { Follower } from './files/follower';
import { bytesOf, HeldFiles, isHeld } from './files/held-files';
import { OpenFiles } from './files/open-files';
import { Tracker } from './files/tracker';
import { UnclaimedPlaces } from './files/unclaimed-places';

const HELD_CHECK_MS = 1000;

/** Feeds each input into its pipeline. Resolves to whether all was done; a run that follows ends by being stopped. */
export async function readInputs(
  plan: Plan,
  run: Run,
  places: Places,
  /** One for each of the plan's inputs. */
  pipelines: Pipeline[],
): Promise<boolean> {
  const shared = {
    ...{ plan, run, places },
    unclaimed: new UnclaimedPlaces(places),
    openFiles: new OpenFiles(plan.maxOpenFiles, run.warn),
  };
  const contexts = plan.inputs.map((input, index) => {
    const covers = coverageOf(plan.inputs, index, run);
    const pipeline = pipelines[index];
    const { advances } = pipeline.checkpointer;
    return { ...shared, input, covers, advances, feeder: new Feeder(run, pipeline, plan.follow) };
  });
  const trackers = contexts.map((context) => new Tracker(context));
  run.inputState = () => stateOf(trackers, shared.openFiles, pipelines);
  run.followedPaths = () => trackers.flatMap(({ files }) => [...files.all].map(({ place }) => place.path));
  const held = new HeldFiles(run.warn);
  const heldTimer = setInterval(() => {
    for (const tracked of held.check([...shared.openFiles.all.keys()].filter(isHeld), Date.now())) {
      trackers.find(({ files }) => files.all.has(tracked))?.lose(tracked, 'given up');
    }
  }, HELD_CHECK_MS).unref();

  const fail = (error: Error) => {
    // Stopping interrupts a comparison with an error.
    if (error !== run.stopped.reason) run.fail(error.message);
    return false;
  };
  // A reader finds its known files when it is made, which is before the first `await` here.
  const outcomes = contexts.map(async (context, index) => {
    const readsStream = context.input.operands.isOneStream && !plan.checkpoint;
    const follows = plan.follow && !readsStream;
    const reader = follows ? new Follower(context, trackers[index]) : new Backfill(context, trackers[index]);
    return (await reader.read()) || plan.follow;
  });
  shared.unclaimed.forgetGone(run.warn);
  const areComplete = await Promise.all(outcomes.map((outcome) => outcome.catch(fail)));
  clearInterval(heldTimer);
  for (const tracker of trackers) tracker.closeAll();
  return !areComplete.includes(false);
}

function stateOf(trackers: Tracker[], openFiles: OpenFiles, pipelines: Pipeline[]): InputState {
  const pending = [...new Set(pipelines.map(({ checkpointer }) => checkpointer))].map(
    ({ pending }) => pending,
  );
  const files = trackers.flatMap(({ files }) => [...files.all]).filter(({ loss }) => !loss);
  const held = files.filter(isHeld);
  const nowMs = Date.now();
  return {
    followedFiles: files.length,
    openFiles: openFiles.all.size,
    heldFiles: held.length,
    heldBytes: bytesOf(held),
    lagBytes: files.reduce(
      (sum, { unreadBytes }) => sum + unreadBytes,
      pending.reduce((sum, { bytes }) => sum + bytes, 0),
    ),
    lagMs: files.reduce(
      (most, { unreadSinceMs = nowMs }) => Math.max(most, nowMs - unreadSinceMs),
      Math.max(...pending.map(({ ms }) => ms)),
    ),
  };
}
