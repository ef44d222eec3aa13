import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startCli } from '../../packages/cli/test/support';
import { describeKafka } from '../support/kafka/describe.js';
import { OLDER_VERSION } from '../support/kafka/install.js';
import { setUpShipping } from './shipping';

// Kafka 4.4.0 fails this. It skips a transaction's end in a partition that has no leader (KAFKA-20734).
const options = {
  version: OLDER_VERSION,
  properties: {
    'transaction.abort.timed.out.transaction.cleanup.interval.ms': 200,
    'broker.session.timeout.ms': 3000,
  },
};

describe.runIf(process.env.SHIPPER_KILLS)('in the long run', () => {
  describeKafka('exactly-once shipping', options, (kafka) => {
    it('goes on when the broker is killed for longer than a transaction may last', async () => {
      const { args, log, add, arrived } = await setUpShipping(kafka);
      const flags = ['--follow', '--threads', '2', '-X', 'transaction.timeout.ms=2000'];
      const { child, exited } = startCli([...args(), ...flags, log]);
      const writer = setInterval(() => add(20), 25);
      onTestFinished(() => clearInterval(writer));
      for (const runMs of [3000, 3100, 3150, 3200]) {
        await sleep(runMs);
        await kafka.nodes[0].kill();
        await kafka.nodes[0].start();
      }
      clearInterval(writer);
      await arrived();
      child.kill('SIGTERM');
      expect(await exited).toMatchObject({ code: 0 });
    }, 480_000);
  });
});
