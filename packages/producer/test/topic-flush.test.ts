import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { errorOf, fill, KIB, SMALL_BUFFER, setUp } from './fixture';

function spoolOptions() {
  const directory = mkdtempSync(join(tmpdir(), 'millrace-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return { spool: { directory } };
}

async function twoTopics(options) {
  const parts = await setUp({ onError() {}, ...options }, { topics: ['logs', 'other'], partitions: 1 });
  return { ...parts, other: parts.producer.topic('other') };
}

describe.each([
  ['in memory', () => ({})],
  ['with a spool', spoolOptions],
])("a topic's flush %s", (_, options) => {
  it('waits for its own records, and for no others', async () => {
    const { faults, producer, logs, other, values } = await twoTopics({ lingerMs: 20_000, ...options() });
    const [{ leader }] = await other.partitions();
    faults.moveLeader('other', 0, null);
    other.tryAppend({ value: 'stalled' });
    let ended = 0;
    const stalled = [producer.flush(), other.flush()].map((flush) => flush.then(() => ended++));
    // The first record is staged, and the second goes to its partition.
    for (const value of ['a', 'b']) {
      logs.tryAppend({ value });
      await logs.flush();
      expect(values().at(-1)).toBe(value);
    }
    expect(await errorOf(other.flush({ timeoutMs: 50 }))).toMatchObject({ code: 'TIMEOUT' });
    expect(ended).toBe(0);
    faults.moveLeader('other', 0, leader);
    await stalled[1];
    expect(values('other')).toEqual(['stalled']);
    await stalled[0];
  });

  it("tells once of its own failures, and never of another topic's", async () => {
    const { faults, producer, logs, other } = await twoTopics(options());
    faults.failProduce({ topic: 'other', error: 'INVALID_RECORD', times: Infinity });
    const refused = { kafkaError: 'INVALID_RECORD' };
    other.tryAppend({ value: 'fails before the call' });
    await eventually(() => expect(producer.stats().records.failed).toBe(1));
    await logs.flush();
    expect(await errorOf(other.flush())).toMatchObject(refused);
    await other.flush();

    logs.tryAppend({ value: 'a' });
    const sent = errorOf(other.send({ value: 'fails during the call' }));
    const [error] = await Promise.all([errorOf(other.flush()), logs.flush(), sent]);
    expect(error).toMatchObject(refused);
    expect(await errorOf(producer.flush())).toMatchObject(refused);
  });
});

it("waits for the thread's waiting sends to its topic, and for no others", async () => {
  const { faults, logs, other, values } = await twoTopics({ bufferBytes: 4 * SMALL_BUFFER });
  const [[{ leader }]] = await Promise.all([other.partitions(), logs.partitions()]);
  faults.moveLeader('other', 0, null);
  const filled = fill(other);
  const waiting = other.send({ value: KIB });
  const flushed = other.flush();
  // This waits too, until the stalled records count against another quota than their broker's.
  const sent = logs.send({ value: 'a' });
  await logs.flush();
  expect(values()).toEqual(['a']);
  faults.moveLeader('other', 0, leader);
  await flushed;
  expect(values('other')).toHaveLength(filled + 1);
  await Promise.all([waiting, sent]);
});
