import { mkdirSync, readFileSync, renameSync } from 'node:fs';
import { expect, it } from 'vitest';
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

it('forgets a log whose folder comes back without it', async () => {
  const fixture = await afterOneLine();
  const { run } = await startAndLoseFolder(fixture);
  mkdirSync(fixture.path('logs'));
  run.hangUp();
  await eventually(() => expect(parseCheckpoint(readFileSync(fixture.checkpoint, 'utf8')).files).toEqual([]));
});

it('with start-at: end, skips nothing of a log whose folder was away at the stop', async () => {
  const fixture = await afterOneLine({ 'start-at': 'end' });
  await (await startAndLoseFolder(fixture)).stop();
  fixture.move('away', 'logs');
  fixture.append('logs/a.log', ['b']);
  fixture.start();
  await fixture.sees('a', 'b');
});

it.each([
  ['comes back', 'away'],
  ['is replaced', 'new'],
])('saves an open log whose folder is away at the stop, and %s', async (_, successor) => {
  const { start, append, broker, move, sees, values, path } = await afterOneLine();
  broker.faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
  append('logs/a.log', ['b']);
  const second = start();
  await eventually(() => expect(second.totals.lines).toBe(1));
  move('logs', 'away');
  await eventually(() => expect(second.run.inputState().heldFiles).toBe(1));
  await second.stop();
  broker.faults.clear();
  mkdirSync(path('new'));
  move(successor, 'logs');
  append('logs/a.log', ['c']);
  start();
  await eventually(() => expect(values()).toContain('c'));
  await sees('a', 'b', 'c');
});
