import type { Parts } from '../ship';
import { statOf } from './folder';
import type { Input } from './inputs';
import { LogFile } from './log-file';
import { isStream } from './operands';

/** Ships each input once, to its end. Resolves to false if the run stopped before that. */
export async function backfill({ plan, run, places, inputs, feeder }: Parts): Promise<boolean> {
  const paths = plan.operands.paths();
  let doneBytes = 0;
  let current: Input | undefined;
  if (plan.operands.streams.length === 0) {
    run.reading.total = paths.reduce((sum, path) => sum + Number(statOf(path)?.size ?? 0), 0);
    run.reading.bytes = () => doneBytes + (current?.file?.position ?? 0);
  }

  async function shipAll(input: Input): Promise<boolean> {
    run.totals.files++;
    current = input;
    let state = await feeder.pump(input);
    while (state === 'paused' && !run.stopped.aborted) state = await feeder.pump(input);
    if (state === 'paused' && !input.file) {
      // The signal may have come just after the stream's last pause.
      await feeder.pump(input);
      await feeder.release(input);
    }
    current = undefined;
    doneBytes += input.file?.position ?? 0;
    input.file?.close();
    return state !== 'paused';
  }

  // What the last run left unfinished comes before what it had not begun.
  for await (const input of inputs.recover()) if (!(await shipAll(input))) return false;
  for (const path of paths) {
    if (run.stopped.aborted) return false;
    const stats = statOf(path);
    const isKnown = stats && plan.keepsPlaces && (places.isFinished(stats) || places.isOpen(stats));
    if (isKnown) {
      if (!places.isOpen(stats)) doneBytes += Number(stats.size);
      continue;
    }
    let input: Input;
    try {
      input = isStream(path) ? inputs.openStream(path, run.stopped) : await inputs.open(new LogFile(path));
    } catch (error) {
      await feeder.unreadable(path, error);
      continue;
    }
    if (!(await shipAll(input))) return false;
  }
  return true;
}
