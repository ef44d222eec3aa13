// A follower that could send nothing leaves a checkpoint, and the next run goes on from it.
import { renameSync, rmSync, utimesSync } from 'node:fs';
import { expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { asText, logsBroker, numbered, startShipper, withCheckpoint } from './support';

async function followWithoutTopic() {
  const setup = await withCheckpoint();
  const { to } = await logsBroker({ autoCreateTopics: false });
  const log = setup.write('app.log', asText(numbered(3, 6)));
  utimesSync(log, 1e9, 1e9);
  const follower = startShipper([...to, '--checkpoint', setup.checkpoint, '--follow', `${log}*`]);
  const knows = (count) => eventually(() => expect(setup.saved()).toHaveLength(count));
  await knows(1);
  const addOlder = () => {
    utimesSync(setup.write('older', asText(numbered(0, 3))), 1e9, 1e9);
    renameSync(setup.path('older'), `${log}-1`);
  };
  return { ...setup, log, follower, knows, addOlder };
}

it.each([
  ['knew', true],
  ['never saw', false],
])('keeps the given order for an older generation that the follower %s', async (_, wasKnown) => {
  const { log, follower, knows, addOlder, resume, values } = await followWithoutTopic();
  if (wasKnown) addOlder();
  await knows(wasKnown ? 2 : 1);
  await follower.stop();
  if (!wasKnown) addOlder();
  expect((await resume('-p', '0', `${log}-*`, log)).summary).toMatchObject({ files: 2, lines: 6 });
  expect(values()).toEqual(numbered(0, 6));
});

it('keeps the given order where that has the newer generation first', async () => {
  const { log, follower, addOlder, resume, values } = await followWithoutTopic();
  await follower.stop();
  addOlder();
  await resume('-p', '0', log, `${log}-*`);
  expect(values()).toEqual([...numbered(3, 6), ...numbered(0, 3)]);
});

it('follows the generation first that was found rotated, if two had the same time', async () => {
  const { log, follower, knows, addOlder, flags, values } = await followWithoutTopic();
  addOlder();
  await knows(2);
  await follower.stop();
  renameSync(log, `${log}-2`);
  startShipper([...flags, '-p', '0', '--follow', `${log}*`]);
  await eventually(() => expect(values()).toHaveLength(6));
  expect(values()).toEqual(numbered(0, 6));
});

it('knows a copy of a deleted file that the follower saved, whatever its name', async () => {
  const { log, follower, saved, write, resume, values } = await followWithoutTopic();
  renameSync(log, `${log}.1.tmp`);
  await eventually(() => expect(saved()[0].movedTo).toMatch(/\.tmp$/));
  rmSync(`${log}.1.tmp`);
  await follower.stop();
  expect(saved()[0].movedTo).toMatch(/\.deleted/);
  write('app.log.1', asText(numbered(3, 6)));
  expect((await resume('-p', '0', `${log}*`)).warnings).toEqual([]);
  expect(values()).toEqual(numbered(3, 6));
});
