import type { RecordCounts } from 'millrace';
import { Destination } from './append/destination';
import { RejectsFiles } from './append/rejects';
import { Ledger } from './checkpoint/ledger';
import { Places } from './checkpoint/places';
import { CheckpointStore, readCheckpoint } from './checkpoint/store';
import { backfill } from './input/backfill';
import { Feeder } from './input/feeder';
import { Follower } from './input/follower';
import { Inputs } from './input/inputs';
import type { Activity } from './monitoring/health';
import { Pipeline } from './pipeline/pipeline';
import { type Pool, startPool } from './pipeline/pool';
import type { InputPlan, Plan } from './plan';
import type { Run } from './run';
import { limitStop } from './stop-timeout';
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
export async function ship(plan: Plan, run: Run, workerUrl: string): Promise<Summary> {
  const startedMs = performance.now();
  const { kafka, checkpoint } = plan;
  const { topic } = plan.inputs[0];
  const rejects = new RejectsFiles();
  let store: CheckpointStore | undefined;
  let destination: Destination | undefined;
  let pool: Pool | undefined;
  let pipelines: Pipeline[] = [];
  let stopMetrics: (() => void) | undefined;
  let counts: RecordCounts | undefined;
  let isComplete = false;
  run.onHangUp(() => rejects.reopen(run.warn));
  const cancelStopTimeout = limitStop(plan, run, () => {
    destination?.abandon();
    void pool?.close();
  });
  try {
    store = checkpoint && kafka && topic ? await CheckpointStore.open(checkpoint, topic) : undefined;
    const places = new Places(checkpoint ? readCheckpoint(checkpoint, kafka && topic) : []);
    const rejectsOfInputs = plan.inputs.map((input) =>
      input.rejects ? rejects.open(input.rejects) : undefined,
    );
    destination = kafka && (await Destination.open(kafka, plan, run));
    stopMetrics = await startMetrics(plan, run, () => ({
      hasWaitingText: pipelines.some((pipeline) => pipeline.hasWaitingText),
      lines: run.totals.lines,
      stats: destination?.producer.stats(),
    }));
    pool = await startPool(plan, destination, workerUrl, run);

    const flush = async () => void (await Promise.all([destination?.flush(), store && rejects.sync()]));
    const ledger = new Ledger(places, store, flush, (error) => run.fail(error.message), plan.windowBytes);
    const partitionCounts = plan.inputs.map(
      (input) => destination?.partitionCount(input) ?? Promise.resolve(0),
    );
    pipelines = pool.workers.map((workers, index) => {
      const input = { ...plan.inputs[index], chunkBytes: plan.chunkBytes };
      return new Pipeline(input, run, workers, ledger, rejectsOfInputs[index], partitionCounts[index]);
    });

    const finished = await Promise.all(
      pipelines.map((pipeline, index) => {
        const own = { ...plan, ...plan.inputs[index] };
        const inputs = new Inputs(own, places, run.warn);
        return readInputs({
          plan: own,
          run,
          places,
          inputs,
          feeder: new Feeder(own, run, pipeline, ledger),
          pipeline,
          ledger,
        });
      }),
    );
    isComplete = finished.every(Boolean);
    await Promise.all(pipelines.map((pipeline) => pipeline.drained()));
    // Even with nothing to send, a wrong address is worth knowing of.
    if ((await Promise.all(partitionCounts)).includes(undefined) && !plan.follow) isComplete = false;
    await ledger.close();
  } finally {
    stopMetrics?.();
    // The producer first: a thread that ends is work for the sender.
    counts = await destination?.close();
    cancelStopTimeout();
    await pool?.close();
    rejects.close();
    await store?.close();
  }
  return summarize(run, counts, isComplete, performance.now() - startedMs);
}

/** Throws if one of the plan's transforms cannot be loaded. */
export async function checkTransforms(plan: Plan, run: Run, workerUrl: string): Promise<void> {
  await (await startPool({ ...plan, threads: 1 }, undefined, workerUrl, run)).close();
}

async function startMetrics({ metrics }: Plan, run: Run, activity: () => Activity) {
  // Most runs serve nothing, and need not load Node's HTTP server.
  return metrics && (await import('./monitoring/server')).serveMetrics(metrics, run, activity);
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
