import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { CODECS } from '@millrace/codecs';
import { BATCH_HEADER_BYTES, readBatchHeader } from '@millrace/protocol';
import { createProducer } from 'millrace';
import { expect, it, onTestFinished } from 'vitest';
import { describeWith } from '../../../test/support/describe-with.js';
import { setUp } from './fixture';
import { fetchFrom } from './raw-client';

async function kcat(broker, args, input = '') {
  const running = promisify(execFile)('kcat', ['-b', broker.address, '-t', 'logs', ...args], {
    timeout: 50_000,
  });
  running.child.stdin.end(input);
  return (await running).stdout;
}

describeWith(['kcat'], 'kcat and the embedded broker', () => {
  it.each(CODECS)('exchange records compressed with %s', async (codec) => {
    const { broker, client } = await setUp({ brokers: 2, partitions: 2 });
    const lines = Array.from({ length: 5000 }, (_, i) => `key-${i}:línea ${i} ${'x'.repeat(40)}`);
    const flags = [
      '-K:',
      '-H',
      'from=kcat',
      '-X',
      `compression.codec=${codec}`,
      '-X',
      'enable.idempotence=true',
    ];
    await kcat(broker, ['-P', ...flags], lines.join('\n'));

    const records = broker.records('logs');
    expect(records.map(({ key, value }) => `${key}:${value}`).sort()).toEqual(lines.sort());
    const read = await kcat(broker, [
      '-C',
      '-e',
      '-X',
      'check.crcs=true',
      '-X',
      'fetch.wait.max.ms=5',
      '-f',
      '%p %o %T %k %s %h\n',
    ]);
    const stored = records.map(({ partition, offset, timestamp, key, value, headers }) =>
      [partition, offset, timestamp, key, value, headers[0].join('=')].join(' '),
    );
    expect(read.trimEnd().split('\n').sort()).toEqual(stored.sort());

    // kcat quietly sends plain batches to a broker that does not seem to know the codec, and when they are tiny.
    const { records: batches } = await fetchFrom(client, 0);
    const attributes = [];
    for (let start = 0; start < batches.length; ) {
      const header = readBatchHeader(batches.subarray(start));
      attributes.push(header.attributes);
      start += BATCH_HEADER_BYTES + header.recordBytes;
    }
    expect(attributes).toContain(CODECS.indexOf(codec));
  });

  it('agree on what is committed, aborted and open', async () => {
    const { broker } = await setUp();
    const producer = createProducer({ brokers: broker.address, transactionalId: 'ours' });
    onTestFinished(() => producer.close());
    async function begin(value) {
      const transaction = await producer.beginTransaction();
      await transaction.send({ topic: 'logs', value });
      return transaction;
    }
    async function read(level, ...flags) {
      const settings = ['check.crcs=true', 'fetch.wait.max.ms=5', `isolation.level=${level}`];
      return kcat(broker, [
        '-C',
        '-e',
        '-f',
        '%o:%s ',
        ...settings.flatMap((each) => ['-X', each]),
        ...flags,
      ]);
    }
    const listed = (records) => records.map(({ offset, value }) => `${offset}:${value} `).join('');

    const aborted = await begin('aborted');
    await kcat(broker, ['-P', '-X', 'transactional.id=theirs'], 'theirs');
    await aborted.send({ topic: 'logs', value: 'aborted' });
    await aborted.abort();
    await (await begin('kept')).commit();
    const open = await begin('open');
    await kcat(broker, ['-P'], 'plain');

    expect(await read('read_committed')).toBe('1:theirs 5:kept ');
    expect(listed(broker.committedRecords('logs'))).toBe('1:theirs 5:kept ');
    expect(await read('read_committed', '-o', '3')).toBe('5:kept ');
    expect(await read('read_uncommitted')).toBe('0:aborted 1:theirs 3:aborted 5:kept 7:open 8:plain ');
    expect(listed(broker.records('logs'))).toBe('0:aborted 1:theirs 3:aborted 5:kept 7:open 8:plain ');
    await open.commit();
    expect(await read('read_committed')).toBe('1:theirs 5:kept 7:open 8:plain ');
  });
});
