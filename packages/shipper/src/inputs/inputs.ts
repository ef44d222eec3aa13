import { claimJournalPositions, journalPosition } from '../checkpoint/journal-positions';
import type { Position, Positions } from '../checkpoint/positions';
import { coverageOf } from '../fields/overlap';
import type { Pipeline } from '../pipeline/pipeline';
import type { Plan } from '../plan';
import { type InputState, idleState, type Run } from '../run';
import { Feeder } from './feeder';
import { removeUnknownCopies, warnOfStranded } from './files/deleted-files';
import { deletedFolderOf } from './files/deleted-folder';
import { FileInput } from './files/file-input';
import { ForbiddenPaths } from './files/forbidden';
import { OpenFiles } from './files/open-files';
import { UnclaimedPositions } from './files/unclaimed-positions';
import type { Input } from './input';

/** The plan's inputs, each of which feeds the pipeline with its index. */
export class Inputs {
  private inputs: Input[] = [];

  constructor(
    private readonly plan: Plan,
    private readonly run: Run,
    private readonly positions: Positions,
    private readonly pipelines: Pipeline[],
  ) {
    run.inputState = (index) => this.stateOf(index);
    run.followedPaths = () => this.inputs.flatMap((input) => input.paths());
  }

  /** Resolves to whether all was done. A run that follows ends by being stopped. */
  async read(): Promise<boolean> {
    const { plan, run, positions } = this;
    const feeders = this.pipelines.map((pipeline) => new Feeder(run, pipeline, plan.follow));
    if (plan.shipsRejects)
      return new (await import('../rejects/ship-rejects')).RejectsShipper(plan, feeders, run).ship();
    const journals = plan.inputs.some(({ journal }) => journal) ? await import('./journal') : undefined;
    claimJournalPositions(plan, positions, run.warn);
    const unclaimed = new UnclaimedPositions(positions);
    const openFiles = new OpenFiles(plan.maxOpenFiles, run.warn);
    const shared = { plan, run, positions, unclaimed, openFiles, deletedFolder: deletedFolderOf(plan) };
    removeUnknownCopies(shared);
    this.inputs = plan.inputs.map((input, index) => {
      const feeder = feeders[index];
      if (journals && input.journal)
        return new journals.JournalInput(input, journalPosition(input, positions) as Position, feeder, run);
      // A container may print any bytes, so nothing is guessed from those of a file whose format was given.
      const encoding = input.encoding ?? (input.recipe.container && 'utf-8');
      const covers = coverageOf(plan.inputs, index, run);
      const forbidden = new ForbiddenPaths(run.problems);
      return new FileInput({ ...shared, input: { ...input, encoding }, index, covers, forbidden, feeder });
    });
    const outcomes = this.inputs.map((input) =>
      input.read().catch((error) => {
        // Stopping interrupts a comparison with an error.
        if (error !== run.stopped.reason) run.fail(error.message);
        return false;
      }),
    );
    unclaimed.forgetGone(run.warn);
    warnOfStranded(shared);
    return !(await Promise.all(outcomes)).includes(false);
  }

  /** Call once nothing more will be acknowledged. */
  close(): void {
    for (const input of this.inputs.splice(0)) input.close();
  }

  private stateOf(index: number | undefined): InputState {
    const chosen = <T>(all: T[]) => (index === undefined ? all : all.slice(index, index + 1));
    const windows = new Set(chosen(this.pipelines).map(({ committer }) => committer.window));
    const pending = [...windows].map(({ pending }) => ({
      ...idleState(),
      lagBytes: pending.bytes,
      lagMs: pending.ms,
    }));
    const sum = idleState();
    for (const state of [...chosen(this.inputs).map((input) => input.state()), ...pending]) {
      for (const name of Object.keys(sum) as (keyof InputState)[])
        sum[name] = name === 'lagMs' ? Math.max(sum[name], state[name]) : sum[name] + state[name];
    }
    return sum;
  }
}
