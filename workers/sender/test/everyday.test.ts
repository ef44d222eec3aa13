import { describe, expect, it } from 'vitest';
import { RELEASES } from './simulation/releases';
import { inject, runScript, waitOf } from './simulation/script';

const HOUR_MS = 3_600_000;

describe('by default', () => {
  /** Answers take about 2 ms, and the linger is longer than usual so that it stands out. */
  const changes = { brokerCount: 1, settings: { lingersAdaptively: true, lingerMs: 50 } };

  it('an awaited record goes at the end of its turn, and one that nobody awaits lingers', () =>
    runScript(changes, function* ({ cluster, program, partitions, send, append }) {
      yield* send(partitions[0]);
      // The model's turns take up to 20 ms.
      expect(waitOf(yield* send(partitions[0]))).toBeLessThan(25);
      const { copies } = append(partitions[1], { hasTicket: false });
      yield* program.pause(40);
      expect(copies).toHaveLength(0);
      yield* program.pause(20);
      expect(cluster.logs[1].entries).toHaveLength(1);
    }));

  it('records that are awaited while a request is in flight share the next, or go when the linger ends', () =>
    runScript(changes, function* ({ world, cluster, program, partitions, send, append }) {
      const { inFlightTo: leader } = (yield* send(partitions[0])) && partitions[0];
      cluster.setState(cluster.brokers[0], 'frozen');
      append(partitions[0]);
      yield* program.pause(21);
      const later = [1, 2].map((index) => append(partitions[index]));
      yield* program.pause(45);
      expect(leader.inFlight).toBe(1);
      yield* program.pause(10);
      expect([leader.inFlight, ...later.map(({ attempts }) => attempts)]).toEqual([2, 1, 1]);
      world.cluster.setState(cluster.brokers[0], 'up');
    }));
});

it.each([
  ['recent', 0, 0, 3],
  ['old', 0, 2 * HOUR_MS, 1],
  ['recent, behind an old one that was acknowledged', 2 * HOUR_MS, 0, 1],
])(
  'pipelines batches only while a broker is sure to remember their producer: %s',
  (_, firstAgeMs, ageMs, inFlight) =>
    runScript({ settings: { lingerMs: 0 } }, function* ({ cluster, program, partitions, send, append }) {
      yield* send(partitions[0], { ageMs: firstAgeMs });
      cluster.setState(cluster.brokers[0], 'frozen');
      for (let count = 0; count < 3; count++) {
        append(partitions[0], { ageMs });
        yield* program.pause(2);
      }
      expect(partitions[0].inFlight).toBe(inFlight);
      cluster.setState(cluster.brokers[0], 'up');
    }),
);

it('fails only the guilty record of a batch, although an old broker names none', () =>
  runScript({ release: RELEASES.ancient }, function* ({ program, partitions, append }) {
    const records = [false, false, true, false, false].map((isBad) => append(partitions[0], { isBad }));
    yield* program.flush();
    expect(records.map(({ outcome }) => outcome.error?.kafkaError)).toEqual([
      undefined,
      undefined,
      'INVALID_RECORD',
      undefined,
      undefined,
    ]);
  }));

it("tells of a coordinator's lasting refusal, and a sendOffsets that is given up holds up no abort", () =>
  runScript({ settings: { transactionalId: 'simulated' } }, function* ({ world, program }) {
    const problems = [];
    world.trace = (line) => line.startsWith('problem') && problems.push(line);
    const { error } = yield* program.transact(function* () {
      inject(world, 'coordinatorError', ...Array(1000).fill(3));
      const offsets = { groupId: 'group', offsets: [{ topic: 'in', partition: 9, offset: 1 }] };
      const withdraw = world.application.creator.ask(
        { kind: 'sendOffsets', transactionNumber: world.application.transaction, offsets },
        () => {},
      );
      yield* program.pause(5000);
      withdraw();
      inject(world, 'coordinatorError');
    });
    expect(problems[0]).toContain('UNKNOWN_TOPIC_OR_PARTITION');
    expect(error).toMatchObject({
      code: 'TRANSACTION_ABORTED',
      message: expect.stringContaining('sendOffsets was given up'),
    });
    expect(world.clock.nowMs).toBeLessThan(8000);
  }));
