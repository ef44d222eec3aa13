import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startBroker } from 'millrace/testing';
import { expect, it, onTestFinished } from 'vitest';
import { describeWith } from '../../../test/support/describe-with.js';
import { runCli, scratch } from './support';

describeWith(['kcat'], "one of kcat's files", () => {
  it.each(['consistent', 'murmur2'])('places records as kcat does, with partitioner=%s', async (name) => {
    const broker = await startBroker({ partitions: 7 });
    onTestFinished(() => broker.close());
    const files = scratch();
    const config = files.write(
      'kcat.conf',
      `metadata.broker.list=${broker.address}\npartitioner=${name}\nlinger.ms=0.5\n` +
        'topic.metadata.refresh.interval.ms=-1\nqueue.buffering.max.kbytes=2097151\n',
    );
    // The shipper would otherwise move on to the next partition after 1,000 lines.
    const lines = Array.from({ length: 2500 }, (_, n) => `${['', ':', `key ${n}:`][n % 3]}line ${n}\n`);
    const input = files.write('lines', lines.join(''));
    await promisify(execFile)('kcat', ['-P', '-F', config, '-t', 'theirs', '-K:', '-l', input]);
    await runCli(['produce', '-F', config, '-t', 'ours', '-K:', input]);
    await runCli(['produce', '-F', config, '-t', 'plain', input]);
    await runCli(['perf', '-F', config, '-t', 'plain', '--records', '10']);

    const placesIn = (topic) =>
      Object.fromEntries(broker.records(topic).map(({ value, partition }) => [`${value}`, partition]));
    const theirs = placesIn('theirs');
    expect(Object.keys(theirs)).toHaveLength(lines.length);
    expect(placesIn('ours')).toEqual(theirs);
    const keyless = broker.records('plain').map(({ partition }) => partition);
    expect(keyless).toEqual(Array(lines.length + 10).fill(theirs['line 0']));
  });
});
