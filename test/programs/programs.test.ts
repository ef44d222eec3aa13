// Random programs of the whole public API. docs/contributing.md says how to run more, and how to replay one.
import { mkdirSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { it } from 'vitest';
import { audit } from './audit';
import { planOf, seedsOf } from './plan';
import { run } from './run';

/** A program takes a second or two. One that logs nothing for this long is stuck. */
const LIMIT_MS = Number(process.env.PROGRAM_LIMIT_MS ?? 20_000);
const JOURNALS = resolve('.cache/programs');
const { PROGRAM_SEEDS = '1-30' } = process.env;

const seeds = seedsOf(PROGRAM_SEEDS);

it.concurrent.for(seeds)('the program of seed %i keeps every promise', async (seed, { expect }) => {
  mkdirSync(JOURNALS, { recursive: true });
  const journal = `${JOURNALS}/${seed}.jsonl`;
  const plan = planOf(seed);
  const problems = audit(plan, await run({ seed, journal }, LIMIT_MS));
  // One of each kind is enough to start from.
  const kinds = new Map(problems.toReversed().map((problem) => [problem.split(':')[0], problem]));
  const { steps: _, ...outline } = plan;
  expect([...kinds.values()], `See ${journal}, of ${JSON.stringify(outline)}`).toEqual([]);
  rmSync(journal);
});
