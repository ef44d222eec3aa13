import type { RecordCounts } from 'millrace';
import { Destination } from './append/destination';
import { Rejects } from './append/rejects';
import { Ledger } from './checkpoint/ledger';
import { Places } from './checkpoint/places';
import { CheckpointStore, readCheckpoint } from './checkpoint/store';
import { backfill } from './input/backfill';
import { Feeder } from './input/feeder';
import { Follower } from './input/follower';
import { Inputs } from './input/inputs';
import { Pipeline } from './pipeline/pipeline';
import { type Pool, startPool } from './pipeline/pool';
import type { InputPlan, Plan } from './plan';
import type { Run } from './run';
import { type Summary, summarize } from './summary';

/** Text goes from `inputs` through `feeder` and `pipeline` to the pool; `ledger` keeps `places` true. */
export interface Parts {
  plan: Plan & InputPlan;
  run: Run;
  places: Places;
  inputs: Inputs;
  feeder: Feeder;
  pipeline: Pipeline;
  ledger: Ledger;
}

/** Carries out a plan. Throws only if it could not begin. */
export async function ship(whole: Plan, run: Run, workerUrl: string): Promise<Summary> {
  const startedMs = performance.now();
  const plan = { ...whole, ...whole.inputs[0] };
  const { kafka, topic, checkpoint, recipe } = plan;
  let store: CheckpointStore | undefined;
  let rejects: Rejects | undefined;
  let destination: Destination | undefined;
  let pool: Pool | undefined;
  let counts: RecordCounts | undefined;
  let isComplete = false;
  try {
    store = checkpoint && topic ? await CheckpointStore.open(checkpoint, topic) : undefined;
    const places = new Places(checkpoint ? readCheckpoint(checkpoint, topic) : []);
    rejects = plan.rejects ? new Rejects(plan.rejects) : undefined;
    destination = kafka && topic ? await Destination.open(kafka, topic, run) : undefined;
    pool = await startPool(plan, destination, workerUrl, (error) => run.fail(`A thread died: ${error}`));

    const flush = async () => void (await Promise.all([destination?.flush(), store && rejects?.sync()]));
    const ledger = new Ledger(places, store, flush, (error) => run.fail(error.message), plan.windowBytes);
    const partitionCount = destination?.partitionCount(plan.follow, recipe.partition) ?? Promise.resolve(0);
    const pipeline = new Pipeline(plan, run, pool, ledger, rejects, partitionCount);
    const inputs = new Inputs(plan, places, run.warn);
    const parts = {
      plan,
      run,
      places,
      inputs,
      feeder: new Feeder(plan, run, pipeline, ledger),
      pipeline,
      ledger,
    };

    isComplete = await readInputs(parts);
    await pipeline.drained();
    // Even with nothing to send, a wrong address is worth knowing of.
    if ((await partitionCount) === undefined && !plan.follow) isComplete = false;
    await ledger.close();
  } finally {
    // The producer first: a thread that ends is work for the sender.
    counts = await destination?.close();
    await pool?.close();
    rejects?.close();
    await store?.close();
  }
  return summarize(run, counts, isComplete, performance.now() - startedMs);
}

/** Resolves to whether the run did all that was asked. One that follows ends by being stopped. */
async function readInputs(parts: Parts): Promise<boolean> {
  const { plan, run } = parts;
  try {
    if (!plan.follow || plan.operands.areAllStreams) return (await backfill(parts)) || plan.follow;
    await new Follower(parts).follow();
    return true;
  } catch (error) {
    run.fail((error as Error).message);
    return false;
  }
}
