import { MAX_PARTITIONS, QuotaId, SenderDeques, usedBytes } from '@millrace/shared-memory';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { BufferWaiters } from '../../../shared-memory/src/memory/buffer-waiters';
import { RELEASES } from './simulation/releases';
import { runScript } from './simulation/script';

const config = { maxBatchBytes: Infinity };

function spy(type, method) {
  const spied = vi.spyOn(type.prototype, method);
  onTestFinished(() => spied.mockRestore());
  return spied;
}

describe('flushes', () => {
  it('that arrive together share one pass over the deques', () =>
    runScript({}, function* ({ world, program, partitions, append }) {
      const passes = spy(SenderDeques, 'occupied');
      let finished = 0;
      append(partitions[0]);
      for (let count = 0; count < 100; count++) world.application.flush(() => finished++);
      yield* program.flush();
      expect([finished, passes.mock.calls.length]).toEqual([100, 1]);
    }));

  it('that were abandoned in an outage leave nothing behind', () =>
    runScript({}, function* ({ world, cluster, program, partitions, append }) {
      cluster.setState(cluster.brokers[0], 'frozen');
      append(partitions[0]);
      const withdrawals = Array.from({ length: 50 }, () => world.application.flush(() => {}));
      yield* program.pause(10);
      const { underWay } = world.sender.parts.flushes;
      expect([...underWay.values()].flatMap(({ callers }) => [...callers])).toHaveLength(50);
      for (const withdraw of withdrawals) withdraw();
      yield* program.pause(10);
      expect(underWay.size).toBe(0);
      cluster.setState(cluster.brokers[0], 'up');
    }));
});

it.each([
  ['a commit', true],
  ['a flush', false],
])('%s, with a writer paused under the lock of an empty deque, waits for it: %s', (_, isCommit) =>
  runScript({ threadCount: 2, settings: { transactionalId: 'scripted' } }, function* ({ world, program }) {
    const paused = world.application.threads[1];
    paused.lock(paused.topic('a').deques[2]);
    world.clock.after(5000, () => paused.unlock());
    yield* isCommit ? program.transact(function* () {}) : program.flush();
    expect(paused.lockedDeque === null).toBe(isCommit);
  }),
);

it("staged records keep only as many blocks as a stalled broker's part of them", () =>
  runScript({ brokerCount: 2 }, function* ({ world, cluster, program }) {
    const { application, arena } = world;
    cluster.createTopic('b', 2, config);
    const { logs } = cluster.topics.get('b');
    const stalled = cluster.brokers.find(({ links }) => links.size === 0);
    logs[0].leader = stalled;
    logs[1].leader = cluster.brokers.find((broker) => broker !== stalled);
    cluster.setState(stalled, 'down');
    for (let n = 0; n < 1000; n++)
      application.tryAppend(application.creator, 'b', n % 10 === 0 ? 0 : 1, { bytes: 40 });
    const stagedBytes = usedBytes(arena);
    yield* program.pause(2000);
    expect(logs[1].entries).toHaveLength(900);
    expect(usedBytes(arena) / stagedBytes).toBeGreaterThan(0.08);
    expect(usedBytes(arena) / stagedBytes).toBeLessThan(0.2);
    cluster.setState(stalled, 'up');
  }));

describe('an idle topic', () => {
  it('gives its deques to a topic that would pass the limit on partitions', () =>
    runScript({}, function* ({ world, cluster, program, partitions, send }) {
      yield* send(partitions[0]);
      const table = world.senderArena.topics;
      table.addDeques(MAX_PARTITIONS - table.partitionsInUse);
      cluster.createTopic('b', 3, config);
      const b = yield* program.describe('b');
      expect((yield* send(b.partitions[0])).outcome).toEqual({ offset: 0 });
      expect((yield* send(partitions[0])).outcome).toEqual({ offset: 1 });
    }));

  it('that is missing is not kept by a question about it', () =>
    runScript({}, function* ({ world, program }) {
      const { application, sender } = world;
      const replies = [];
      const { index } = application.creator.topic('typo');
      application.creator.ask({ kind: 'describe', topic: index, name: 'typo' }, ({ failure }) =>
        replies.push(failure),
      );
      yield* program.pause(5000);
      expect(sender.parts.topics.tryRelease(sender.parts.topics.stateAt(index))).toBe(true);
      yield* program.pause(1);
      expect(replies).toEqual([null]);
    }));

  it.each(['recent', 'latest'])('of a transactional producer starts again under a new epoch (%s)', (name) =>
    runScript(
      { release: RELEASES[name], settings: { transactionalId: 'scripted' } },
      function* ({ world, cluster, program, partitions, send }) {
        const { topics } = world.sender.parts;
        yield* program.transact(() => send(partitions[0]));
        expect(topics.tryRelease(topics.all()[0])).toBe(true);
        expect((yield* program.transact(() => send(partitions[0]))).error).toBeNull();
        expect(cluster.logs[0].entries).toHaveLength(2);
      },
    ),
  );
});

it('sends back a request for room that names a quota which its deque has left, and queues one that does not', () =>
  runScript({}, function* ({ world, program }) {
    const { creator } = world.application;
    const [deque] = creator.topic('a').deques;
    const join = spy(BufferWaiters, 'join');
    const quota = creator.writer.quotaOf(deque);
    yield (resume) => creator.waitForRoom({ deque, quota: QuotaId.closed, blocks: 1 }, resume);
    expect(join).not.toHaveBeenCalled();
    yield (resume) => creator.waitForRoom({ deque, quota, blocks: 1 }, resume);
    expect(join.mock.calls).toEqual([[expect.any(Number), quota, 1]]);
    yield* program.flush();
  }));
