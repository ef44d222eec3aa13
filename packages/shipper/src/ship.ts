import type { RecordCounts } from 'millrace';
import { Destination } from './append/destination';
import { type Checkpoint, checkCheckpoint, openCheckpoint } from './checkpoint/open';
import { Saver } from './checkpoint/saver';
import { reportStoppedInput, separateCommitters } from './commit/separate-inputs';
import type { ExactlyOnce } from './exactly-once/exactly-once';
import { Inputs } from './inputs/inputs';
import { labelPods } from './kubernetes';
import type { Activity } from './monitoring/health';
import { InputWaits } from './monitoring/input-waits';
import { Pipeline } from './pipeline/pipeline';
import { type Pool, startPool } from './pipeline/pool';
import { hasSeparateInputs, type Plan } from './plan';
import { BadLines, checkRejects, openRejects } from './rejects/bad-lines';
import type { RejectsFile } from './rejects/rejects-file';
import type { Run } from './run';
import { limitStop } from './stop-timeout';
import { type Summary, summarize } from './summary';

/** Carries out a plan. Throws only if it could not begin. */
export async function ship(given: Plan, run: Run, workerUrl: string): Promise<Summary> {
  // Rejected lines may be shipped beside a running agent, which has the transactional id and the port.
  const plan = given.shipsRejects ? { ...given, exactlyOnce: undefined, metrics: undefined } : given;
  const startedMs = run.clock.now();
  /** What is undone at the end, last first. */
  const ends: (() => unknown)[] = plan.follow ? [run.limitWarnings()] : [];
  let destination: Destination | undefined;
  let pool: Pool | undefined;
  let exactlyOnce: ExactlyOnce | undefined;
  let pipelines: Pipeline[] = [];
  let counts: RecordCounts | undefined;
  let isComplete = false;
  ends.push(
    limitStop(plan, run, () => {
      destination?.abandon();
      void pool?.close();
    }),
  );
  try {
    await checkJournals(plan);
    const checkpoint = await openCheckpoint(plan, run.warn);
    ends.push(() => checkpoint.close());
    const rejectsOfInputs = openRejects(plan, run);
    const rejects = [...new Set(rejectsOfInputs.flatMap((file) => file ?? []))];
    keepRejects(rejects, checkpoint, run);
    ends.push(
      () => Promise.all(rejects.map((file) => file.close())),
      () => pool?.close(),
    );
    destination = plan.kafka && (await Destination.open(plan.kafka, plan, run));
    // The producer closes before the pool: a thread that ends is work for the sender.
    ends.push(async () => {
      counts = await destination?.close();
    });
    ends.push(
      await startMetrics(plan, run, () => ({
        hasWaitingText:
          pipelines.some((pipeline) => pipeline.hasWaitingText) || !!exactlyOnce?.window.pending.bytes,
        lines: run.totals.lines,
        stats: destination?.stats(),
        inputProblems: [...run.inputFailures.values(), ...run.problems.values()],
        counts: plan.inputs.map((_, index) => ({ ...run.totalsOf(index) })),
      })),
    );
    pool = await startPool(plan, destination, workerUrl, run);

    const pods = await labelPods(plan, run);
    ends.push(() => pods?.close());

    const saver = new Saver(checkpoint, plan.follow, run);
    const badLines = plan.inputs.map(
      (input, index) => new BadLines(index, input, !plan.kafka, rejectsOfInputs[index], run),
    );
    if (plan.exactlyOnce && destination) {
      const { ExactlyOnce } = await import('./exactly-once/exactly-once');
      exactlyOnce = new ExactlyOnce({ plan, checkpoint, saver, destination, rejects, run });
    }
    const separate = exactlyOnce
      ? []
      : separateCommitters(plan, checkpoint.positions, saver, badLines, destination, run);
    if (destination && hasSeparateInputs(plan))
      ends.push(
        new InputWaits(separate, (index) => pipelines[index].hasWaitingText, destination.producer, plan, run)
          .close,
      );
    pipelines = pool.workers.map((workers, index) => {
      const committer = exactlyOnce ?? separate[index];
      return new Pipeline({ plan, index, run, workers, committer, badLines: badLines[index], destination });
    });
    pool.onTransformError((index, cause) => {
      pipelines[index].stop();
      reportStoppedInput(plan, run, index, cause);
    });

    const inputs = new Inputs(plan, run, checkpoint.positions, pipelines);
    ends.push(() => inputs.close());
    isComplete = !exactlyOnce || (await exactlyOnce.isReady()) ? await inputs.read() : plan.follow;
    await Promise.all(pipelines.map((pipeline) => pipeline.drained()));
    // Even with nothing to send, a wrong address is worth knowing of.
    const partitionCounts = await Promise.all(pipelines.map(({ partitionCount }) => partitionCount));
    if (partitionCounts.includes(undefined) && !plan.follow) isComplete = false;
    await Promise.all((exactlyOnce ? [exactlyOnce] : separate).map((committer) => committer.close()));
    inputs.close();
    await saver.close();
  } finally {
    for (const end of ends.reverse()) await end();
  }
  return summarize(run, exactlyOnce?.counts ?? counts, isComplete, run.clock.now() - startedMs);
}

/** Throws what the start of a run would, short of the brokers' answers. It writes nothing, and disturbs no running agent. */
export async function checkStart(plan: Plan, run: Run, workerUrl: string): Promise<void> {
  for (const obstacle of await checkJournals(plan)) run.warn(obstacle);
  checkCheckpoint(plan, run.warn);
  checkRejects(plan);
  for (const problem of plan.inputs.flatMap(({ operands }) => operands.forbidden())) run.warn(problem);
  if (plan.metrics) await (await import('./monitoring/server')).checkAddress(plan.metrics);
  await (await startPool({ ...plan, threads: 1 }, undefined, workerUrl, run)).close();
}

/** Throws if one could never be read. Resolves to why any cannot be read just now. */
async function checkJournals({ inputs, shipsRejects }: Plan): Promise<string[]> {
  const journals = shipsRejects ? [] : inputs.flatMap(({ journal }) => journal ?? []);
  if (journals.length === 0) return [];
  const { checkJournal, obstacleIn } = await import('./inputs/journalctl');
  journals.forEach(checkJournal);
  return journals.flatMap((journal) => obstacleIn(journal) ?? []);
}

function keepRejects(rejects: RejectsFile[], { store }: Checkpoint, run: Run): void {
  if (store) store.beforeWrite = () => Promise.all(rejects.map((file) => file.sync()));
  run.onHangUp(() => {
    for (const file of rejects) file.reopen();
  });
}

async function startMetrics({ metrics }: Plan, run: Run, activity: () => Activity): Promise<() => void> {
  // Most runs serve nothing, and need not load Node's HTTP server.
  return metrics ? (await import('./monitoring/server')).serveMetrics(metrics, run, activity) : () => {};
}
