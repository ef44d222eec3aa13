import { createHash } from 'node:crypto';
import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { crc32cOfParts } from '@millrace/protocol';
import { inspect, NodeDisk, toPromise } from '@millrace/spool';
import { createProducer } from 'millrace';
import { startBroker } from 'millrace/testing';
import { onTestFinished } from 'vitest';
import { freePort } from '../support/kafka/ports.js';

export const upTo = (count, from = 0) => Array.from({ length: count }, (_, index) => String(from + index));

/** The path of a directory that does not exist yet, and is removed when the test ends. */
export function spoolDirectory() {
  const parent = realpathSync(mkdtempSync(join(tmpdir(), 'millrace-')));
  onTestFinished(() => rmSync(parent, { recursive: true, force: true }));
  return join(parent, 'spool');
}

export const segmentsIn = (directory) =>
  readdirSync(directory)
    .filter((name) => name.endsWith('.spool'))
    .map((name) => join(directory, name));

export const digestOf = (directory) =>
  segmentsIn(directory).map(
    (path) => `${path} ${createHash('sha256').update(readFileSync(path)).digest('hex')}`,
  );

export const refusedIn = (directory) =>
  existsSync(join(directory, 'refused.jsonl'))
    ? readFileSync(join(directory, 'refused.jsonl'), 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line))
    : [];

export async function contentsOf(directory) {
  const disk = new NodeDisk(directory, false);
  return toPromise(inspect(disk, crc32cOfParts)).finally(() => toPromise(disk.close()));
}

/** A spool, and an address at which a broker can be started later. `errors` gets what `onError` does. */
export async function setUp() {
  const directory = spoolDirectory();
  const port = await freePort();
  const errors = [];
  return {
    directory,
    errors,
    address: `127.0.0.1:${port}`,
    open({ spool, ...options } = {}) {
      const producer = createProducer({
        brokers: `127.0.0.1:${port}`,
        spool: { directory, ...spool },
        onError: (error, records) =>
          errors.push({ ...error, message: error.message, values: records.map(({ value }) => `${value}`) }),
        ...options,
      });
      onTestFinished(() => producer.close({ timeoutMs: 0 }));
      return producer;
    },
    async startKafka(options) {
      const broker = await startBroker({ port, ...options });
      onTestFinished(() => broker.close());
      const values = (topic = 'logs') => broker.records(topic).map(({ value }) => String(value));
      return { broker, faults: broker.faults, values };
    },
  };
}

export async function append(producer, values, { topic: name = 'logs', ...fields } = {}) {
  const topic = producer.topic(name);
  for (const value of values) while (!topic.tryAppend({ ...fields, value })) await topic.ready();
}

/** Makes a frame of each value. */
export async function persistEach(producer, values, fields) {
  for (const value of values) {
    await append(producer, [value], fields);
    await producer.persist();
  }
}
