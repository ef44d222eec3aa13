import type { RecordCounts } from 'millrace';
import { Destination } from './append/destination';
import { RejectsFiles } from './append/rejects';
import { Checkpointer } from './checkpoint/checkpointer';
import { type Checkpoint, openCheckpoint } from './checkpoint/open';
import { reportStoppedInput, separateCheckpointers } from './checkpoint/separate';
import { TransactionalCheckpointer } from './exactly-once/transactional-checkpointer';
import { readInputs } from './inputs/read-inputs';
import type { Activity } from './monitoring/health';
import { InputWaits } from './monitoring/input-waits';
import { Pipeline } from './pipeline/pipeline';
import { type Pool, startPool } from './pipeline/pool';
import { hasSeparateInputs, type Plan } from './plan';
import type { Run } from './run';
import { limitStop } from './stop-timeout';
import { type Summary, summarize } from './summary';

/** Carries out a plan. Throws only if it could not begin. */
export async function ship(plan: Plan, run: Run, workerUrl: string): Promise<Summary> {
  const startedMs = performance.now();
  const { kafka } = plan;
  const rejects = new RejectsFiles();
  let checkpoint: Checkpoint | undefined;
  let destination: Destination | undefined;
  let pool: Pool | undefined;
  let transactional: TransactionalCheckpointer | undefined;
  let waits: InputWaits | undefined;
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
    checkpoint = await openCheckpoint(plan, run.warn);
    const { store } = checkpoint;
    const rejectsOfInputs = plan.inputs.map((input) =>
      input.rejects ? rejects.open(input.rejects) : undefined,
    );
    destination = kafka && (await Destination.open(kafka, plan, run, rejects));
    stopMetrics = await startMetrics(plan, run, () => ({
      hasWaitingText: pipelines.some((pipeline) => pipeline.hasWaitingText) || !!transactional?.pending.bytes,
      lines: run.totals.lines,
      stats: destination?.stats(),
      inputProblems: [...run.inputFailures.values(), ...run.problems.values(), ...(waits?.problems() ?? [])],
    }));
    pool = await startPool(plan, destination, workerUrl, run);

    const syncRejects = async () => store && rejects.sync();
    const flush = async () => {
      // In this order, because a record that a broker refuses may go to the rejects.
      await destination?.flush();
      await syncRejects();
    };
    if (plan.exactlyOnce && destination)
      transactional = new TransactionalCheckpointer(plan, checkpoint, destination, () => rejects.sync(), run);
    let checkpointers: Checkpointer[];
    if (destination && hasSeparateInputs(plan)) {
      waits = new InputWaits(destination.producer, run);
      checkpointers = separateCheckpointers({ plan, checkpoint, destination, syncRejects, waits, run });
    } else {
      checkpointers = [
        transactional ?? new Checkpointer(plan, checkpoint, flush, (error) => run.fail(error.message)),
      ];
    }
    const partitionCounts = plan.inputs.map(
      (input) => destination?.partitionCount(input) ?? Promise.resolve(0),
    );
    pipelines = pool.workers.map((workers, index) => {
      const input = { ...plan.inputs[index], chunkBytes: plan.chunkBytes };
      const checkpointer = checkpointers[index] ?? checkpointers[0];
      return new Pipeline(input, run, workers, checkpointer, rejectsOfInputs[index], partitionCounts[index]);
    });

    pool.onTransformError((index, cause) => {
      pipelines[index].stop();
      reportStoppedInput(plan, run, index, cause);
    });

    const mayRead = !transactional || (await transactional.isReady());
    isComplete = mayRead ? await readInputs(plan, run, checkpoint.places, pipelines) : plan.follow;
    await Promise.all(pipelines.map((pipeline) => pipeline.drained()));
    // Even with nothing to send, a wrong address is worth knowing of.
    if ((await Promise.all(partitionCounts)).includes(undefined) && !plan.follow) isComplete = false;
    await Promise.all(checkpointers.map((checkpointer) => checkpointer.close()));
  } finally {
    stopMetrics?.();
    waits?.close();
    // The producer first: a thread that ends is work for the sender.
    counts = await destination?.close();
    cancelStopTimeout();
    await pool?.close();
    rejects.close();
    await checkpoint?.close();
  }
  return summarize(run, transactional?.counts ?? counts, isComplete, performance.now() - startedMs);
}

/** Throws if one of the plan's transforms cannot be loaded. */
export async function checkTransforms(plan: Plan, run: Run, workerUrl: string): Promise<void> {
  await (await startPool({ ...plan, threads: 1 }, undefined, workerUrl, run)).close();
}

async function startMetrics({ metrics }: Plan, run: Run, activity: () => Activity) {
  // Most runs serve nothing, and need not load Node's HTTP server.
  return metrics && (await import('./monitoring/server')).serveMetrics(metrics, run, activity);
}
