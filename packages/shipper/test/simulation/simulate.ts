import { Operands } from '../../src/inputs/files/operands';
import { Run } from '../../src/run';
import { ship } from '../../src/ship';
import { disk } from './disk';
import { kafka } from './kafka';
import { ROTATIONS, rotator, writer } from './programs';
import { act, after, between, clockOf, oneOf, reset, runUntil, world } from './world';

function planFor({ isCri, isExact }) {
  const recipe = { container: isCri ? 'cri' : undefined, headers: [], maxLineBytes: 1e6, ordered: true };
  return {
    inputs: [{ operands: new Operands(['/logs/*.log*'], []), topic: 'logs', recipe, startAt: 'beginning' }],
    ...{ kafka: {}, threads: 1, follow: true, keepsPositions: true, checkpoint: '/state/checkpoint' },
    exactlyOnce: isExact ? { id: 'one', markerTopic: 'logs', onDoubt: 'stop' } : undefined,
    chunkBytes: oneOf([300, undefined]),
    windowBytes: oneOf([2000, 100_000]),
  };
}

/** Runs the shipper, and now and then kills it at a file operation or stops it. */
function* supervisor(setting, isOver, said) {
  for (;;) {
    const process = { isDead: false };
    const interrupt = new AbortController();
    const warn = (message) => process.isDead || said.push(`${Math.round(world.nowMs)}: ${message}`);
    world.process = process;
    warn('It starts.');
    ship(planFor(setting), new Run({ warn }, interrupt.signal, clockOf(process)), '')
      .then(
        ({ error }) => error && warn(error),
        (error) => warn(error.stack),
      )
      .then(() => Object.assign(process, { isDead: true }));
    yield setting.restarts ? between(1, 12_000) : 1e9;
    yield { operations: between(1, 60), ms: 2000 };
    if (isOver()) return;
    if (between(0, 3) === 0 && !kafka.isAway) {
      // A kill can fall inside a system call, but a signal's handler runs in a turn of its own.
      after(0, () => interrupt.abort());
      for (let waits = 0; waits < 10 && !process.isDead; waits++) yield 50;
    }
    warn('It ends.');
    process.isDead = true;
    // A first run cannot tell a truncated file's copy from a renamed file's, so it must not come after a rotation.
    const mayStayDown = setting.isSparse && disk.get('/state/checkpoint')?.data.includes('/logs/');
    yield between(1, mayStayDown ? oneOf([2000, 20_000]) : 2000);
  }
}

function* outages(isOver) {
  while (!isOver()) {
    yield between(1000, 15_000);
    kafka.isAway = true;
    yield between(100, 15_000);
    kafka.isAway = false;
  }
}

function faultOf({ name, lines }, logs, isExact) {
  const written = new Set(lines);
  const others = new Set(logs.flatMap((log) => (log.name === name ? [] : log.lines)));
  const stored = kafka.stored.filter((line) => !others.has(line));
  const distinct = [...new Set(stored)];
  const short = (line) => line.slice(0, 30);
  const torn = stored.find((line) => !written.has(line));
  if (torn !== undefined) return `split: ${short(torn)}`;
  if (distinct.length < lines.length) return `lost: ${short(lines.find((line) => !stored.includes(line)))}`;
  if (isExact && stored.length > lines.length)
    return `repeated: ${short(stored.find((line, at) => stored.indexOf(line) < at))}`;
  const early = distinct.find((line, at) => line !== lines[at]);
  return early && `out of order: ${short(early)}`;
}

/** `fault` is undefined if Kafka has each line whole and in order, and under exactly-once no line twice. */
export async function simulate(seed, fixed = {}) {
  reset(seed);
  disk.reset();
  Object.assign(kafka, { stored: [], marker: null, isAway: false });
  const rotations = Object.keys(ROTATIONS);
  const setting = {
    rotation: rotations[seed % rotations.length],
    ...{
      isDated: oneOf([true, false]),
      isCri: oneOf([true, false, false]),
      isExact: oneOf([true, true, false]),
    },
    ...{ restarts: oneOf([true, true, false]), hasOutages: oneOf([true, false]) },
    // Several logs have their turns side by side.
    names: oneOf([['app'], ['app', 'web', 'db']]),
    stalls: oneOf([true, false]),
    isSparse: seed % 2 === 0,
    ...fixed,
  };
  // Only a truncated file's line is awaited without limit.
  setting.stalls &&= setting.rotation.startsWith('copytruncate');
  // Most lines stall and the shipper stays down for long, so whole generations pass unseen with a few bytes in them.
  setting.isSparse &&= setting.stalls;
  disk.callsPerWrite = oneOf([1, 1, 10]);
  const logs = setting.names.map((name) => {
    const path = `/logs/${name}.log`;
    return {
      name,
      path,
      file: disk.create(path),
      lines: [],
      isCri: setting.isCri,
      stalls: setting.stalls,
      isSparse: setting.isSparse,
      isOver: false,
    };
  });
  const isOver = () => logs.every((log) => log.isOver);
  const said = [];
  act(supervisor(setting, isOver, said));
  for (const log of logs) {
    act(writer(log));
    act(rotator(log, ROTATIONS[setting.rotation], setting.isDated));
  }
  if (setting.hasOutages) act(outages(isOver));
  await runUntil(() => isOver() && !kafka.isAway);
  let isQuiet = false;
  after(45_000, () => {
    isQuiet = true;
  });
  await runUntil(() => isQuiet);
  world.process.isDead = true;
  return {
    seed,
    setting,
    said,
    lines: Math.min(...logs.map(({ lines }) => lines.length)),
    fault: logs.map((log) => faultOf(log, logs, setting.isExact)).find(Boolean),
  };
}
