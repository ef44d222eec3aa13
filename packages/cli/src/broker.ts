import { once } from 'node:events';
import { defineCommand, EXIT_OK } from './command';
import { stopSignal } from './signals';

export const command = defineCommand({
  usage: '[--port N]',
  description:
    'Runs a small Kafka broker in memory, on loopback, for first runs and tests. It prints its address,\n' +
    'creates topics on first use, and forgets everything when it stops.',
  flags: {
    port: {
      value: 'N',
      integer: { min: 0, max: 65535 },
      default: 9092,
      help: 'The port to listen on; 0 takes any free one',
    },
    partitions: {
      value: 'N',
      integer: { min: 1, max: 10_000 },
      default: 1,
      help: 'Partitions of each topic',
    },
  },
  examples: [
    { purpose: 'Start it', command: 'millrace broker' },
    { purpose: 'Then, in another terminal', command: 'millrace produce -b 127.0.0.1:9092 -t logs app.log' },
    { purpose: 'Read the records back', command: 'kcat -C -b 127.0.0.1:9092 -t logs -e' },
  ],
  async run({ port, partitions }) {
    const stopped = once(stopSignal(), 'abort');
    const { startBroker } = await import('millrace/testing');
    const broker = await startBroker({ port, partitions });
    console.log(broker.address);
    console.error('The embedded broker is running. Ctrl-C stops it.');
    await stopped;
    await broker.close();
    console.error(`Stopped after ${broker.stats().appendedRecords.toLocaleString('en-US')} records.`);
    return EXIT_OK;
  },
});
