// What the benchmarks share for `--against DIR`, which runs this checkout and another in turns.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { figure, table, withSpread } from './format';
import { summarize, summarizeRatios } from './statistics';

/** The folder that `--against` names, once it is known to hold a built millrace. Undefined without the flag. */
export function otherCheckout({
  against,
  publish,
}: {
  against?: string;
  publish?: boolean;
}): string | undefined {
  if (against === undefined) return undefined;
  if (publish) throw new Error('The manual holds no comparison of checkouts: drop --publish or --against.');
  // npm runs a script in the package's folder, and says here where the user typed the command.
  const folder = resolve(process.env.INIT_CWD ?? '', against);
  if (!existsSync(join(folder, 'dist/index.js'))) {
    throw new Error(
      `--against needs a built checkout, and ${folder} has no dist/index.js. Run "npm install" there.`,
    );
  }
  return folder;
}

export interface Comparison {
  /** The workload and the figure's unit. */
  title: string;
  /** One figure for each round, as `interleave` orders them. */
  ours: number[];
  theirs: number[];
}

/** Each checkout's median, and the median and range of the rounds' ratios. */
export function againstTable(comparisons: Comparison[]): string {
  const lines = comparisons.map(({ title, ours, theirs }) => [
    title,
    figure(summarize(ours).median),
    figure(summarize(theirs).median),
    withSpread(summarizeRatios(ours, theirs)),
  ]);
  return table(['Workload', 'This checkout', 'The other', 'Ratio'], lines);
}
