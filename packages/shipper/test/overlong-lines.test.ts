import { appendFileSync, copyFileSync, readFileSync, truncateSync } from 'node:fs';
import { expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { runCli } from '../../cli/test/support';
import { asText, withAgent } from './support';

const SMALL = { property: { 'message.max.bytes': 2000 } };
const HEAD = `secret=${'a'.repeat(30_000)}`;

/** An agent that has read the line "one" of a.log, and then the beginning of a line that is too long to hold. */
async function insideLine(input) {
  const fixture = await withAgent([{ paths: '*.log*', ...input }], SMALL);
  fixture.write('a.log', `one\n${HEAD}`);
  const agent = fixture.start();
  await eventually(() => expect([fixture.values(), agent.run.inputState().lagBytes]).toEqual([['one'], 0]));
  const finish = async () => {
    appendFileSync(fixture.path('a.log'), 'TAIL\ntwo\n');
    await eventually(() => expect(fixture.values()).toEqual(['one', 'two']));
  };
  return { ...fixture, agent, finish, read: (name) => readFileSync(fixture.path(name), 'utf8') };
}

it("lets no other log's bad line into one that is still being written", async () => {
  const { append, agent, finish, read } = await insideLine({ rejects: 'bad' });
  append('b.log', ['b'.repeat(3000)]);
  await eventually(() => expect(agent.totals.badLines).toBe(1));
  await finish();
  expect(read('bad')).toBe(asText(['b'.repeat(3000), `${HEAD}TAIL`]));
});

it('keeps it once across a restart', async () => {
  const { start, agent, finish, read } = await insideLine({ rejects: 'bad' });
  await agent.stop();
  start();
  await finish();
  expect(read('bad')).toBe(`${HEAD}TAIL\n`);
});

it('keeps it whole across a copy and a truncation, and sends none of it', async () => {
  const { path, finish, read } = await insideLine({});
  copyFileSync(path('a.log'), path('a.log.1'));
  truncateSync(path('a.log'));
  await finish();
  expect(JSON.parse(read('checkpoint.rejects'))).toMatchObject({ line: 2, text: `${HEAD}TAIL\n` });
});

it('writes one that is too long to gather in parts, which make the line again', async () => {
  const { append, start, values, path } = await withAgent([{ paths: 'a.log' }]);
  const line = 'x'.repeat(17_500_000);
  append('a.log', [line, 'next']);
  start();
  await eventually(() => expect(values()).toEqual(['next']));
  const entries = readFileSync(path('checkpoint.rejects'), 'utf8').trim().split('\n');
  expect(entries.length).toBeGreaterThan(1);
  expect(entries.map((entry) => JSON.parse(entry).text).join('') === `${line}\n`).toBe(true);
});

// The file was moved away between two parts.
it.each([[[2]], [[2, 0, 1]], [[1, 0, 2]]])('keeps the parts %j of a line, and sends none', async (order) => {
  const { values, file, path, write } = await withAgent([{ paths: 'a.log' }]);
  const facts = { topic: 'logs', file: path('a.log'), offset: 0, line: 1, cause: 'long' };
  const entries = order.map((part) => JSON.stringify({ ...facts, part, more: part < 2, text: `${part}` }));
  write('checkpoint.rejects', asText(entries));
  expect((await runCli(['agent', file, '--ship-rejects'])).stderr).toContain('They stay there');
  const kept = readFileSync(path('checkpoint.rejects'), 'utf8').trim().split('\n');
  expect([values(), kept.sort()]).toEqual([[], entries.sort()]);
});
