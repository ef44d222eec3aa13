import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { parseCheckpoint } from '../src/checkpoint/format';
import { withAgent } from './support';

/** An agent that has shipped one line of logs/a.log, and has stopped. */
async function afterOneLine(input = {}) {
  const fixture = await withAgent([{ paths: 'logs/*.log', ...input }], { 'stop-timeout-ms': 300 });
  const { path, append, start, values, checkpoint } = fixture;
  const sees = (...lines) => eventually(() => expect(values()).toEqual(lines));
  mkdirSync(path('logs'));
  append('logs/a.log', []);
  const first = start();
  await eventually(() => expect(parseCheckpoint(readFileSync(checkpoint, 'utf8')).files).toHaveLength(1));
  append('logs/a.log', ['a']);
  await sees('a');
  await first.stop();
  return { ...fixture, sees, move: (from, to) => renameSync(path(from), path(to)) };
}

async function startAndLoseFolder({ start, move }) {
  const agent = start();
  await eventually(() => expect(agent.run.followedPaths()).toHaveLength(1));
  move('logs', 'away');
  await eventually(() => expect(agent.run.followedPaths()).toEqual([]));
  return agent;
}

it('goes on in a log whose folder comes back', async () => {
  const fixture = await afterOneLine();
  await startAndLoseFolder(fixture);
  fixture.append('away/a.log', ['b']);
  fixture.move('away', 'logs');
  await fixture.sees('a', 'b');
});

it('goes on in a log that comes back under a name that no input matches, before its successor', async () => {
  const fixture = await afterOneLine();
  const { append, move, sees } = fixture;
  await startAndLoseFolder(fixture);
  append('away/a.log', ['b']);
  move('away/a.log', 'away/a.log.1');
  append('away/a.log', ['c']);
  move('away', 'logs');
  await sees('a', 'b', 'c');
});

it('awaits a log while another folder stands in for its own', async () => {
  const fixture = await afterOneLine();
  const { append, move, sees, path } = fixture;
  const { run } = await startAndLoseFolder(fixture);
  mkdirSync(path('logs'));
  append('logs/stray.log', ['stray']);
  run.hangUp();
  await sees('a', 'stray');
  append('away/a.log', ['b']);
  move('logs', 'other');
  move('away', 'logs');
  await sees('a', 'stray', 'b');
});

it('forgets a log a day after its folder has come back without it', async () => {
  const fixture = await afterOneLine();
  const { run } = await startAndLoseFolder(fixture);
  mkdirSync(fixture.path('logs'));
  const later = vi.spyOn(run.clock, 'wallMs').mockImplementation(() => Date.now() + 25 * 3_600_000);
  onTestFinished(() => later.mockRestore());
  run.hangUp();
  await eventually(() => expect(parseCheckpoint(readFileSync(fixture.checkpoint, 'utf8')).files).toEqual([]));
});

it.each([
  ['missing', () => {}],
  ['a bare mount point', mkdirSync],
])('goes on in a log whose folder is %s at the start', async (_, prepare) => {
  const { start, append, move, sees, path, checkpoint } = await afterOneLine();
  move('logs', 'away');
  prepare(path('logs'));
  const { run } = start();
  await eventually(() => expect(run.followedPaths()).toHaveLength(1));
  await eventually(() => expect(run.followedPaths()).toEqual([]));
  expect(parseCheckpoint(readFileSync(checkpoint, 'utf8')).files).toHaveLength(1);
  append('away/a.log', ['b']);
  move('away', 'logs');
  await sees('a', 'b');
});

it('with start-at: end, skips nothing of a log whose folder was away at the stop', async () => {
  const fixture = await afterOneLine({ 'start-at': 'end' });
  await (await startAndLoseFolder(fixture)).stop();
  fixture.move('away', 'logs');
  fixture.append('logs/a.log', ['b']);
  fixture.start();
  await fixture.sees('a', 'b');
});

/** The line b is not acknowledged when the folder leaves and the agent stops. */
async function afterStopWithoutFolder({ isNoticed = true } = {}) {
  const fixture = await afterOneLine();
  const { start, append, broker, move } = fixture;
  broker.faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
  append('logs/a.log', ['b']);
  const second = start();
  await eventually(() => expect(second.totals.lines).toBe(1));
  move('logs', 'away');
  if (isNoticed) await eventually(() => expect(second.run.inputState().heldFiles).toBe(1));
  await second.stop();
  broker.faults.clear();
  return fixture;
}

it.each([
  ['comes back', 'away'],
  ['is replaced', 'new'],
])('saves an open log whose folder is away at the stop, and %s', async (_, successor) => {
  const { start, append, move, sees, path } = await afterStopWithoutFolder();
  mkdirSync(path('new'));
  move(successor, 'logs');
  append('logs/a.log', ['c']);
  start();
  await sees('a', 'b', 'c');
});

it('saves a log whose folder leaves just before the stop', async () => {
  const { start, sees } = await afterStopWithoutFolder({ isNoticed: false });
  start();
  await sees('a', 'b');
});

it.each([
  ['shorter', ['c']],
  ['longer', ['a', 'c', 'd']],
])('ships the saved copy of a log that comes back rewritten and %s', async (_, lines) => {
  const { start, move, sees, path } = await afterStopWithoutFolder();
  writeFileSync(path('away/a.log'), `${lines.join('\n')}\n`);
  move('away', 'logs');
  start();
  await sees('a', 'b', ...lines);
});

it('prefers the original of a saved log that comes back rotated', async () => {
  const { start, append, move, sees } = await afterStopWithoutFolder();
  append('away/a.log', ['c']);
  move('away/a.log', 'away/a.log.1');
  append('away/a.log', ['d']);
  move('away', 'logs');
  start();
  await sees('a', 'b', 'c', 'd');
});

it('goes on in a log that comes back after its saved copy has been shipped', async () => {
  const { start, append, move, sees } = await afterStopWithoutFolder();
  const { run } = start();
  await sees('a', 'b');
  await eventually(() => expect(run.followedPaths()).toEqual([]));
  append('away/a.log', ['c']);
  move('away', 'logs');
  await sees('a', 'b', 'c');
});

it('does not take a log that is rotated during the stop for one that is away', async () => {
  const { start, append, broker, move, sees, path } = await afterOneLine({ paths: 'logs/**/*.log*' });
  broker.faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
  mkdirSync(path('logs/old'));
  append('logs/a.log', ['b']);
  const second = start();
  await eventually(() => expect(second.totals.lines).toBe(1));
  move('logs/a.log', 'logs/old/a.log.1');
  await second.stop();
  broker.faults.clear();
  append('logs/old/a.log.1', ['c']);
  append('logs/a.log', ['d']);
  start();
  await sees('a', 'b', 'c', 'd');
});

it('does not await a saved copy that it has shipped and removed', async () => {
  const { start, sees, path, move, checkpoint } = await afterStopWithoutFolder();
  writeFileSync(path('away/a.log'), 'c\n');
  move('away', 'logs');
  const third = start();
  await sees('a', 'b', 'c');
  await eventually(() => expect(readdirSync(`${checkpoint}.deleted`)).toEqual([]));
  await third.stop();
  start();
  await eventually(() => expect(parseCheckpoint(readFileSync(checkpoint, 'utf8')).files).toHaveLength(1));
});
