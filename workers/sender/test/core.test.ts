import { AddPartitionsToTxn, FindCoordinator, InitProducerId } from '@millrace/protocol';
import { describe, expect, it, vi } from 'vitest';
import { BatchQueue, MAX_EPOCH } from '../src/core/batch-queue';
import { CoreRig } from './core-rig';

function warmRig(settings, partitionCount = 2) {
  const rig = new CoreRig(settings);
  rig.topics.set('a', partitionCount);
  rig.describe('a');
  expect([rig.send('a', 0).outcome, rig.send('a', 1).outcome]).toEqual(['done', 'done']);
  return rig;
}

describe('the cost of a poll', () => {
  it('does not grow with the partitions that are waiting', () => {
    const looks = [20, 4000].map((partitionCount) => {
      const rig = warmRig({}, partitionCount);
      rig.silent.add(2);
      for (let index = 1; index < partitionCount; index += 2) rig.enqueue('a', index);
      rig.run();
      const spy = vi.spyOn(BatchQueue.prototype, 'oldestAtMs', 'get');
      expect(rig.send('a', 0).outcome).toBe('done');
      const { length } = spy.mock.calls;
      spy.mockRestore();
      return length;
    });
    expect(looks[0]).toBeGreaterThan(0);
    expect(looks[1]).toBe(looks[0]);
  });

  it("is bounded while a stalled broker's records expire, and a healthy broker is served meanwhile", () => {
    const rig = warmRig({ deliveryTimeoutMs: 1000 });
    rig.silent.add(2);
    const stalled = Array.from({ length: 100 }, () => rig.enqueue('a', 1, 10_000));
    rig.run(999);
    rig.nowMs++;
    const healthy = rig.enqueue('a', 0);
    rig.poll();
    rig.poll();
    expect(healthy.outcome).toBe('done');
    expect(stalled.filter(({ outcome }) => outcome)).toHaveLength(2);
    rig.run();
    expect(new Set(stalled.map(({ outcome }) => outcome.code))).toEqual(new Set(['DELIVERY_TIMEOUT']));
  });
});

describe('requestTimeoutMs', () => {
  function slowLink() {
    const rig = warmRig({ requestTimeoutMs: 2500 });
    rig.silent.add(2);
    const batches = Array.from({ length: 5 }, () => rig.send('a', 1));
    return { rig, batches, connection: rig.connections.find(({ id }) => id === 2) };
  }

  it('counts from the last reply, not from the request', () => {
    const { rig, batches, connection } = slowLink();
    expect(connection.held).toHaveLength(5);
    for (const answer of connection.held) {
      rig.run(2000);
      answer();
      rig.run();
    }
    expect(batches.map(({ outcome }) => outcome)).toEqual(Array(5).fill('done'));
    expect(connection.isOpen).toBe(true);
  });

  it('waits while a long reply is arriving, and not once it has stopped', () => {
    const { rig, connection } = slowLink();
    for (let second = 0; second < 10; second++) {
      connection.events.onReceiving();
      rig.run(1000);
    }
    expect(connection.isOpen).toBe(true);
    rig.run(2500);
    expect(connection.isOpen).toBe(false);
  });
});

describe('a refused password', () => {
  const refusal = { code: 'AUTHENTICATION_FAILED', message: 'It refused the login.', kafkaCode: 58 };

  it('fails a wait for metadata at once if it has never worked', () => {
    const rig = new CoreRig();
    rig.loginRefusal = refusal;
    expect(rig.describe('a').outcome).toBe(refusal);
  });

  it('is ridden out by a new topic, and on a broker not used before, if it once worked', () => {
    const rig = new CoreRig();
    rig.topics.set('new', 1);
    rig.describe('a');
    rig.send('a', 0);
    rig.loginRefusal = refusal;
    for (const connection of rig.connections) connection.cut();
    const calls = [rig.describe('new'), rig.send('a', 0), rig.send('a', 1)];
    rig.run(10_000);
    expect(rig.describe(null).outcome).toBe(refusal);
    rig.loginRefusal = null;
    rig.run(5000);
    expect(calls.map(({ outcome }) => outcome)).toEqual(['done', 'done', 'done']);
  });
});

describe('a topic that does not exist', () => {
  it('is reported within seconds, but not if it is created at once', () => {
    const rig = new CoreRig();
    const created = rig.describe('created');
    rig.topics.set('created', 1);
    const misspelt = rig.describe('misspelt');
    rig.run(3000);
    expect([created.outcome, misspelt.outcome]).toEqual(['done', null]);
    expect([...new Set(rig.problems)]).toEqual([expect.stringMatching(/"misspelt".*Create the topic/)]);
  });

  it('fails waits and batches after unknownTopicTimeoutMs, each by its own start', () => {
    const rig = warmRig({ unknownTopicTimeoutMs: 5000 });
    rig.topics.delete('a');
    const early = [rig.describe('misspelt'), rig.send('a', 0)];
    rig.run(4000);
    const late = [rig.describe('misspelt'), rig.send('a', 1)];
    const codes = () => [...early, ...late].map(({ outcome }) => outcome?.code);
    rig.run(900);
    expect(codes()).toEqual(Array(4).fill(undefined));
    rig.run(2500);
    expect(codes()).toEqual(['METADATA_TIMEOUT', 'METADATA_TIMEOUT', undefined, undefined]);
    rig.run(4000);
    expect(codes()).toEqual(Array(4).fill('METADATA_TIMEOUT'));
  });

  it('costs a few requests a second, however many there are', () => {
    const rig = new CoreRig();
    for (let topic = 0; topic < 200; topic++) {
      rig.describe(`missing ${topic}`);
      rig.run(7);
    }
    rig.run(5000);
    const before = rig.metadataRequests;
    rig.run(10_000);
    expect(rig.metadataRequests - before).toBeGreaterThanOrEqual(10);
    expect(rig.metadataRequests - before).toBeLessThanOrEqual(50);
  });

  it('is not assumed while no broker answers', () => {
    const rig = new CoreRig({ unknownTopicTimeoutMs: 1000 });
    const wait = rig.describe('later');
    rig.silent = new Set([1, 2]);
    rig.run(20_000);
    expect(wait.outcome).toBeNull();
  });
});

it.each([
  ['rack 2', [true, false]],
  ['rack 9', [false, false]],
  [null, [false, false]],
])('marks the partitions that a producer in %s should avoid', (rack, expected) => {
  const { partitions } = warmRig({ rack }).core.metadata.topic('a');
  expect(partitions.map(({ isInOtherRack }) => isInOtherRack)).toEqual(expected);
});

describe('a broker that lacks an API', () => {
  it('fails records at once, and names idempotent', () => {
    const rig = new CoreRig();
    rig.versions.delete(InitProducerId.key);
    rig.describe('a');
    expect(rig.send('a', 0).outcome).toMatchObject({
      written: 'no',
      message: expect.stringMatching(/InitProducerId.*idempotent: false/),
    });
  });

  it.each([FindCoordinator, InitProducerId, AddPartitionsToTxn])('names transactionalId for $name', (api) => {
    const rig = new CoreRig({ transactionalId: 'rig' });
    rig.versions.delete(api.key);
    rig.describe('a');
    const begun = rig.call((done) => rig.core.transactions.begin(done));
    const { outcome } = begun.outcome === 'done' ? rig.send('a', 0) : begun;
    expect(outcome.message).toMatch(new RegExp(`${api.name}.*Remove transactionalId`));
  });
});

describe('a topic that is forgotten and used again', () => {
  const forget = ({ core }) => core.forgetTopic(core.metadata.topic('a'));
  const numbersOf = ({ sent }) =>
    sent.map(({ producerId, epoch, sequence }) => [producerId, epoch, sequence]);

  it('never repeats a producer id, epoch and sequence', () => {
    const rig = new CoreRig();
    for (let round = 0; round < 3; round++) {
      rig.describe('a');
      rig.enqueue('a', 0);
      expect(forget(rig)).toBe(false);
      rig.run();
      if (round === 1) rig.core.metadata.topic('a').partitions[0].epoch = MAX_EPOCH;
      expect(forget(rig)).toBe(true);
    }
    expect(numbersOf(rig)).toEqual([
      [1n, 0, 0],
      [1n, 1, 0],
      [2n, 0, 0],
    ]);
  });

  it('waits for the end of its transaction, and gets a new epoch in the next', () => {
    const rig = new CoreRig({ transactionalId: 'rig' });
    for (let round = 0; round < 2; round++) {
      rig.describe('a');
      rig.call((done) => rig.core.transactions.begin(done));
      rig.send('a', 0);
      if (round === 1) expect(forget(rig)).toBe(false);
      expect(rig.call((done) => rig.core.transactions.end(true, done)).outcome).toBe('done');
      expect(forget(rig)).toBe(true);
    }
    expect(numbersOf(rig)).toEqual([
      [1n, 0, 0],
      [1n, 1, 0],
    ]);
  });
});
