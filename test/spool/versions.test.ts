import { cpSync } from 'node:fs';
import { expect, it } from 'vitest';
import { contentsOf, setUp, upTo } from './support';

// Never write this fixture again: it stands for what users have on their disks. It has frames of every kind and
// codec, a batch in doubt, a partly delivered staged batch, staged records that have no partitions yet, and a torn tail.
it('delivers a version 1 spool whole', async () => {
  const { directory, open, startKafka, errors } = await setUp();
  cpSync(new URL('fixtures/version-1', import.meta.url), directory, { recursive: true });
  expect(await contentsOf(directory)).toMatchObject({
    formatVersion: 1,
    records: 124,
    recordsInDoubt: 20,
    tornTailBytes: 30,
    damage: [],
  });

  const { broker, values } = await startKafka({ partitions: 3 });
  const producer = open();
  await producer.flush();
  const byPartition = (topic) =>
    [0, 1, 2].map((index) =>
      broker
        .records(topic)
        .filter(({ partition }) => partition === index)
        .map(({ value }) => String(value)),
    );
  expect(values('direct')).toEqual(upTo(100).map((value) => value.padEnd(50)));
  expect(byPartition('placed')).toEqual([[], ['0', '4', '5', '7'], ['1', '2', '6', '8', '10', '11']]);
  expect(byPartition('staged')).toEqual([
    ['murmur2 3', 'crc32 0', 'crc32 1', 'crc32 3', 'crc32 4', 'é ✓'],
    ['murmur2 0', 'murmur2 4', 'murmur2 5', 'crc32 2', 'crc32 5'],
    ['murmur2 1', 'murmur2 2', 'named'],
  ]);
  expect(broker.records('staged').find(({ value }) => String(value) === 'é ✓')).toMatchObject({
    key: null,
    headers: [
      ['trace', Buffer.from('abc')],
      ['empty', null],
    ],
    timestamp: 1_700_000_000_000,
  });
  expect(errors).toEqual([]);
});

// Never write this fixture again either. It has refusals that nobody has taken, records that were moved from
// partitions that are gone, and keyless records that were placed while a partition had no leader.
it('delivers a version 2 spool whole', async () => {
  const { directory, open, startKafka, errors } = await setUp();
  cpSync(new URL('fixtures/version-2', import.meta.url), directory, { recursive: true });
  expect(await contentsOf(directory)).toMatchObject({ formatVersion: 2, records: 20, damage: [] });

  const { broker, values } = await startKafka({ topics: { moved: 2, avoiding: 3, refused: 1 } });
  const producer = open();
  await producer.flush().catch(() => {});
  await producer.close();
  expect(values('moved').sort()).toEqual(
    upTo(12)
      .map((value) => `keyed ${value}`.padEnd(60))
      .sort(),
  );
  expect(values('avoiding').sort()).toEqual(upTo(6).map((value) => `keyless ${value}`));
  expect(broker.records('avoiding').map(({ partition }) => partition)).not.toContain(1);
  expect(errors.map(({ code, values }) => [code, values]).sort()).toEqual([
    ['BROKER_ERROR', ['é ✓']],
    ['INVALID_PARTITION', ['named']],
  ]);
});

// Nor this one. It has three batches in doubt, behind an offset that Kafka has acknowledged.
it('delivers a version 3 spool whole', async () => {
  const { directory, open, startKafka, errors } = await setUp();
  cpSync(new URL('fixtures/version-3', import.meta.url), directory, { recursive: true });
  expect(await contentsOf(directory)).toMatchObject({ formatVersion: 3, records: 3, recordsInDoubt: 3 });

  const { values } = await startKafka({ partitions: 1 });
  await open().flush();
  expect([values(), errors]).toEqual([upTo(3), []]);
});
