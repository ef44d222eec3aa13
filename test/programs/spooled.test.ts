// Seeded programs with a spool, against a broker that answers each topic with an error code of its own.
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { KafkaError } from '@millrace/protocol';
import { createProducer } from 'millrace';
import { startBroker } from 'millrace/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Dice } from '../../workers/sender/test/simulation/dice';
import { eventually } from '../support/eventually';
import { seedsOf } from './plan';

/** Every code that the protocol has, and a few that it may get. */
const CODES = [-1, ...Array.from({ length: Math.max(...Object.values(KafkaError)) + 5 }, (_, n) => n + 1)];
const ABOUT_RECORDS = [
  'MESSAGE_TOO_LARGE',
  'RECORD_LIST_TOO_LARGE',
  'INVALID_TIMESTAMP',
  'INVALID_RECORD',
].map((name) => KafkaError[name]);
/** A broker may have stored the batch although it gives one of these. */
const AFTER_APPEND = [KafkaError.REQUEST_TIMED_OUT, KafkaError.NOT_ENOUGH_REPLICAS_AFTER_APPEND];

const topicOf = (code) => `code${code}`;
const textOf = ({ value }) => Buffer.from(value).toString();

/** Each way to send returns once its records are persisted. `take` stands for the program's own handler. */
const METHODS = {
  persistBatch: (topic, messages) => topic.persistBatch(messages),
  tryAppend(topic, messages) {
    for (const message of messages) expect(topic.tryAppend(message)).toBe(true);
    return topic.persist();
  },
  send(topic, messages, take) {
    for (const message of messages) topic.send(message).catch((error) => take(error, [message]));
    return topic.persist();
  },
  callback(topic, messages, take) {
    for (const message of messages) topic.tryAppend(message, (error) => error && take(error, [message]));
    return topic.persist();
  },
  onSettled(topic, messages, take) {
    const onSettled = ({ failures }) =>
      Promise.all(failures.map(({ index, error }) => take(error, [messages[index]])));
    expect(topic.tryAppendMany(messages, 0, { onSettled })).toBe(messages.length);
    return topic.persist();
  },
};

it.for(seedsOf(process.env.SPOOLED_SEEDS ?? '1-2'))(
  'seed %i throws no persisted record away, whatever the code',
  async (seed) => {
    const dice = new Dice(seed);
    const directory = mkdtempSync(join(tmpdir(), 'millrace-codes-'));
    const broker = await startBroker({ topics: CODES.map(topicOf), partitions: 1 });
    const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(async () => {
      await broker.close();
      warning.mockRestore();
      rmSync(directory, { recursive: true });
    });
    for (const error of CODES) {
      const afterAppend =
        error === KafkaError.DUPLICATE_SEQUENCE_NUMBER || (AFTER_APPEND.includes(error) && dice.chance(0.5));
      const times = ABOUT_RECORDS.includes(error) ? Infinity : dice.pick([1, 3, Infinity]);
      broker.faults.failProduce({ topic: topicOf(error), error, afterAppend, times });
    }

    const taken = new Set();
    /** `SPOOLED` only says that a record stays on disk. */
    async function take(error, records) {
      if (dice.chance(0.5)) await new Promise(setImmediate);
      if (error.code !== 'SPOOLED') for (const record of records) taken.add(textOf(record));
    }
    const options = {
      brokers: broker.address,
      spool: { directory, sync: false },
      compression: dice.pick(['none', 'gzip']),
    };
    const first = createProducer({ ...options, onError: seed % 2 ? take : undefined });
    const persisted = new Map(CODES.map((code) => [code, []]));
    await Promise.all(
      CODES.map(async (code) => {
        const values = persisted.get(code);
        for (let calls = dice.between(1, 3); calls > 0; calls--) {
          const messages = Array.from({ length: dice.between(1, 4) }, (_, n) => ({
            value: `${code} ${values.length + n}`,
          }));
          await METHODS[dice.pick(Object.keys(METHODS))](first.topic(topicOf(code)), messages, take);
          values.push(...messages.map(textOf));
        }
      }),
    );
    // Every topic has met its error, and the records that Kafka will never take have left the spool.
    await eventually(() => {
      for (const { name, records, lastError } of first.stats({ topics: true }).topics) {
        if (ABOUT_RECORDS.map(topicOf).includes(name))
          expect(records.failed, name).toBe(persisted.get(Number(name.slice(4))).length);
        else expect(lastError !== null || records.delivered > 0, name).toBe(true);
      }
    });
    expect(first.stats().state).toBe('running');
    expect((await first.close({ timeoutMs: 0 })).spooled).toBeGreaterThan(0);

    broker.faults.clear();
    const second = createProducer({ ...options, onError: take });
    await second.flush();
    await second.close();
    const file = join(directory, 'refused.jsonl');
    const refused = existsSync(file)
      ? readFileSync(file, 'utf8')
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line).value)
      : [];
    for (const [code, values] of persisted) {
      const stored = broker.records(topicOf(code)).map(textOf);
      const given = values.filter((value) => taken.has(value) || refused.includes(value));
      expect({ code, stored, given }).toEqual(
        ABOUT_RECORDS.includes(code)
          ? { code, stored: [], given: values }
          : { code, stored: values, given: [] },
      );
    }
  },
);
