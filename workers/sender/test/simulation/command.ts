import { parseArgs } from 'node:util';
import { simulate as simulateInMemory } from './simulate';
import { simulateSpool } from './spool/simulate';

const MAX_REPORTS = 20;
const USAGE =
  'Usage: npm run simulate -- [--spool] [--seeds COUNT] [--from FIRST], or --seed N to trace one run.';

function readFlags() {
  const options = {
    seed: { type: 'string' },
    seeds: { type: 'string' },
    from: { type: 'string' },
    spool: { type: 'boolean' },
  };
  const flags = Object.entries(parseArgs({ options }).values).map(([name, text]) => {
    if (text === true) return [name, true];
    if (!/^[1-9]\d{0,8}$/.test(text))
      throw new Error(`--${name} takes a whole number from 1, not "${text}".`);
    return [name, Number(text)];
  });
  return Object.fromEntries(flags);
}

function replay(simulate, seed) {
  const violation = simulate(seed, { onTrace: console.log });
  console.log(violation ?? `Seed ${seed} passed.`);
  return violation ? 1 : 0;
}

function search(simulate, from, seeds) {
  const tally = new Map();
  let failures = 0;
  for (let seed = from; seed < from + seeds; seed++) {
    const violation = simulate(seed, { tally });
    if (violation && ++failures <= MAX_REPORTS) console.log(violation);
    if (seed % 10_000 === 0) console.error(`Seed ${seed} done.`);
  }
  for (const name of [...tally.keys()].sort()) console.log(`${String(tally.get(name)).padStart(10)} ${name}`);
  console.log(`${seeds - failures} seeds passed, ${failures} failed.`);
  return failures > 0 ? 1 : 0;
}

try {
  const { seed, seeds = 100_000, from = 1, spool } = readFlags();
  const simulate = spool ? simulateSpool : simulateInMemory;
  process.exitCode = seed ? replay(simulate, seed) : search(simulate, from, seeds);
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exitCode = 2;
}
