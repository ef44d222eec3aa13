import { describe, expect, it } from 'vitest';
import { RELEASES } from './simulation/releases';
import { inject, runScript, strike, waitOf } from './simulation/script';

describe('a Produce error', () => {
  // Every code that Kafka 4.4 calls retriable, and those that a new epoch mends.
  const retried = [
    2, 3, 5, 6, 7, 9, 13, 14, 15, 16, 19, 20, 41, 51, 56, 70, 71, 72, 74, 75, 78, 80, 83, 84, 88, 89, 100,
    103, 106, 122, 123, 133, 45, 47, 59,
  ];
  it.each(retried)('%i is retried', (code) =>
    runScript({}, function* ({ world, partitions, send }) {
      inject(world, 'produceError', code);
      expect(yield* send(partitions[0])).toMatchObject({ attempts: 2, outcome: { offset: 0 } });
    }),
  );

  const refusals = [10, 17, 18, 21, 29, 32, 43, 76, 87].map((code) => [code, 'no']);
  it.each([...refusals, [-1, 'maybe'], [999, 'maybe']])(
    '%i fails one batch, as written: %s',
    (code, written) =>
      runScript({}, function* ({ world, partitions, send }) {
        yield* send(partitions[0]);
        inject(world, 'produceError', code);
        expect((yield* send(partitions[0])).outcome.error).toMatchObject({ kafkaCode: code, written });
        expect(yield* send(partitions[0])).toMatchObject({ attempts: 1, copies: [{ fate: 'committed' }] });
      }),
  );

  it.each([31, 35, 49, 53, 90])('%i is fatal', (code) =>
    runScript({}, function* ({ world, partitions, send }) {
      inject(world, 'produceError', code);
      yield* send(partitions[0]);
      const outcome = { error: { kafkaCode: code, written: 'no' } };
      expect(yield* send(partitions[1])).toMatchObject({ attempts: 0, outcome });
    }),
  );
});

describe('when memory is short', () => {
  const settings = { lingerMs: 10_000 };

  it('an open batch goes at once, and a later one lingers again', () =>
    runScript({ settings }, function* ({ world, program, partitions, send, append }) {
      const hurried = append(partitions[0]);
      world.core.endLinger(world.clock.nowMs);
      yield* program.pause(100);
      expect(hurried.outcome).toEqual({ offset: 0 });
      expect(waitOf(yield* send(partitions[0]))).toBeGreaterThanOrEqual(settings.lingerMs);
    }));

  it('a batch that cannot go yet stays open for more records', () =>
    runScript({ settings }, function* ({ world, cluster, program, partitions, append }) {
      cluster.setState(cluster.brokers[0], 'down');
      const record = append(partitions[0]);
      world.core.endLinger(world.clock.nowMs);
      yield* program.pause(100);
      expect(partitions[0].queue).toEqual([]);
      cluster.setState(cluster.brokers[0], 'up');
      yield* program.pause(settings.lingerMs / 4);
      expect(record.outcome).toEqual({ offset: 0 });
    }));
});

describe('isolation', () => {
  it.each(['frozen', 'down', 'unreachable'])('a broker that is %s delays only its own records', (state) =>
    runScript({}, function* ({ cluster, program, partitions, send, append }) {
      for (const partition of partitions) yield* send(partition);
      cluster.setState(cluster.brokers[0], state);
      const stalled = append(partitions[0]);
      for (let round = 0; round < 40; round++) {
        yield* program.pause(1000);
        expect(waitOf(yield* send(partitions[1 + (round % 2)]))).toBeLessThan(20);
      }
      expect(partitions.map(({ health }) => health === 'well')).toEqual([false, true, true]);
      cluster.setState(cluster.brokers[0], 'up');
      yield* program.flush();
      expect(stalled.outcome).toEqual({ offset: 1 });
    }),
  );

  it('a writer that is paused under one lock delays no other partition', () =>
    runScript({ brokerCount: 1, threadCount: 2 }, function* ({ world, program, partitions, send, append }) {
      yield* send(partitions[2]);
      const paused = world.application.threads[1];
      append(partitions[0]);
      paused.lock(paused.topic('a').deques[0]);
      yield* program.pause(2000);
      expect(waitOf(yield* send(partitions[1]))).toBeLessThan(20);
      paused.unlock();
    }));

  it('a bad record fails alone, even if the first answer about its batch was lost', () =>
    runScript({}, function* ({ world, program, partitions, send, append }) {
      yield* send(partitions[0]);
      strike(world, 'reply lost');
      const records = [false, true, false].map((isBad) => append(partitions[0], { isBad }));
      yield* program.flush();
      records.push(yield* send(partitions[0]));
      expect(records.map(({ outcome }) => outcome.offset ?? outcome.error.kafkaCode)).toEqual([1, 87, 2, 3]);
    }));
});

describe('a change of the cluster', () => {
  it('follows a leader hint with no pause', () =>
    runScript({}, function* ({ cluster, partitions, send }) {
      yield* send(partitions[0]);
      cluster.elect(cluster.logs[0], cluster.brokers[1]);
      expect(waitOf(yield* send(partitions[0]))).toBeLessThan(25);
    }));

  it('leaves a frozen leader long before the request times out', () =>
    runScript({}, function* ({ cluster, partitions, send }) {
      yield* send(partitions[0]);
      cluster.setState(cluster.brokers[0], 'frozen');
      cluster.elect(cluster.logs[0], cluster.brokers[1]);
      expect(waitOf(yield* send(partitions[0]))).toBeLessThan(3000);
    }));

  it('fails a batch that was overtaken on a broker with no state, so that order is kept', () =>
    runScript(
      { settings: { batchBytes: 1 } },
      function* ({ world, cluster, program, partitions, send, append }) {
        yield* send(partitions[0]);
        cluster.logs[0].forgetProducers();
        inject(world, 'produceError', 19);
        const [overtaken, later] = [append(partitions[0]), append(partitions[0])];
        yield* program.flush();
        expect(overtaken).toMatchObject({ copies: [], outcome: { error: { written: 'no' } } });
        expect(later.outcome).toEqual({ offset: 1 });
      },
    ));

  it('is not held to a deleted topic by one broker that still describes it', () =>
    runScript({ brokerCount: 2 }, function* ({ cluster, program, send }) {
      const [fresh, lagging] = cluster.brokers;
      cluster.createTopic('b', 1, { maxBatchBytes: Infinity });
      const formerView = cluster.view();
      cluster.createTopic('b', 1, { maxBatchBytes: Infinity });
      // The producer learns the new id first, so the old one looks newer.
      yield* program.describe('b');
      for (const broker of cluster.brokers) broker.staleView = formerView;
      const { partitions } = yield* program.describe('b');
      fresh.staleView = null;
      expect(lagging.staleView.topics.get('b').id).toBe(partitions[0].topic.id);
      expect((yield* send(partitions[0])).outcome).toEqual({ offset: 0 });
    }));

  it('finds added partitions while it writes', () =>
    runScript({ settings: { metadataMaxAgeMs: 1000 } }, function* ({ cluster, program, partitions, send }) {
      cluster.addPartitions(cluster.topics.get('a'), 2);
      yield* program.pause(1000);
      yield* send(partitions[0]);
      yield* program.pause(100);
      expect(partitions[0].topic.partitionCount).toBe(5);
    }));

  it('comes to believe in fewer partitions where topics have no ids', () =>
    runScript({ release: RELEASES.ancient }, function* ({ cluster, partitions, send }) {
      cluster.createTopic('a', 1, { maxBatchBytes: Infinity });
      expect((yield* send(partitions[2])).outcome.error.code).toBe('INVALID_PARTITION');
      expect(partitions[0].topic.partitionCount).toBe(1);
    }));
});

describe('a transaction', () => {
  const settings = { transactionalId: 'scripted', deliveryTimeoutMs: 2000, requestTimeoutMs: 500 };

  it.each(['upgraded', 'latest'])('whose commit never arrived does not fence the next (%s)', (name) =>
    runScript(
      { settings, release: RELEASES[name] },
      function* ({ world, cluster, program, partitions, send }) {
        const lost = yield* program.transact(function* () {
          yield* send(partitions[0]);
          cluster.setState(world.seats[1], 'frozen');
        });
        expect(lost.error).toMatchObject({ code: 'TRANSACTION_UNKNOWN', written: 'maybe' });
        yield* program.pause(1000);
        cluster.setState(world.seats[1], 'up');
        expect((yield* program.transact(() => send(partitions[0]))).error).toBeNull();
      },
    ),
  );

  it('survives an abort and retention on a broker that cannot bump epochs', () =>
    runScript({ settings, release: RELEASES.ancient }, function* ({ cluster, program, partitions, send }) {
      yield* program.transact(() => send(partitions[0]), false);
      yield* program.pause(100);
      cluster.logs[0].forgetProducers();
      expect((yield* program.transact(() => send(partitions[0]))).error).toBeNull();
    }));

  it.each([29, 55, 120, 999])('is aborted by error %i on adding a partition, and the next commits', (code) =>
    runScript({ settings, release: RELEASES.recent }, function* ({ world, program, partitions, send }) {
      const spoiled = yield* program.transact(function* () {
        inject(world, 'coordinatorError', code);
        yield* send(partitions[0]);
      });
      expect(spoiled.error).toMatchObject({ code: 'TRANSACTION_ABORTED', kafkaCode: code });
      expect((yield* program.transact(() => send(partitions[0]))).error).toBeNull();
    }),
  );
});
