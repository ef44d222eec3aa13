import {
  Control,
  pendingRecords,
  SenderArena,
  SenderDeques,
  topicFigures,
  Writer,
} from '@millrace/shared-memory';
import { beforeEach, describe, expect, it } from 'vitest';
import { append, Rig } from './rig';
import { allowStepping, SteppedThread } from './stepping';

allowStepping();

const ACCEPTED = 5;
const record = { value: 'x'.repeat(100) };
let rig: Rig;
let batches: SenderArena['batches'];
let topics: SenderArena['topics'];
let topic: number;

beforeEach(() => {
  rig = new Rig({ batchBytes: 256 });
  ({ batches, topics } = new SenderArena(rig.arena.buffer));
  topic = new Writer(rig.arena, { slot: 1, writer: 1 }, 256).topics.register('logs').index;
  topics.publish(topic, [[rig.deque, 1, [], []]]);
  // The rig appends under the first generation.
  rig.words[Control.generation] = 0;
});

const countsIn = (arena) => [pendingRecords(arena), [...topicFigures(arena)][0].pending];

/** Runs `check` with two sealed batches and an open one in the deque, and a sender that only counts what it takes. */
function withRecords(senderArena, check) {
  const deques = new SenderDeques(senderArena);
  const held = [];
  const count = (batch, sign) => {
    deques.countHeldBatch(rig.deque, batches.recordCount(batch), sign);
    topics.counters.addHeld(topic, sign * batches.recordCount(batch), 0);
  };
  deques.onBatches = (deque, taken) => {
    for (const batch of taken) {
      held.push(batch);
      count(batch, 1);
      deques.noteArrival(deque, batches.recordCount(batch));
    }
  };
  for (let n = 0; n < ACCEPTED; n++) append(rig.writer(1), rig.deque, record);
  const result = check(deques);
  deques.detach(rig.deque, true);
  for (const batch of held) {
    count(batch, -1);
    batches.free(batch);
  }
  expect(countsIn(rig.arena)).toEqual([0, 0]);
  return result;
}

const expectAll = (counts = countsIn(rig.arena)) =>
  void expect(Math.min(...counts)).toBeGreaterThanOrEqual(ACCEPTED);

describe('the count of pending records is never too low', () => {
  describe.each([
    ['the sealed batches', false],
    ['all batches', true],
  ])('while the sender takes %s', (_, all) => {
    it("at any of the sender's steps", () => {
      const sender = new SteppedThread(rig.arena.buffer);
      withRecords(sender.arena, (deques) =>
        sender.run(
          () => deques.detach(rig.deque, all),
          () => expectAll(),
        ),
      );
    });

    it("at any of the reader's steps", () => {
      const reader = new SteppedThread(rig.arena.buffer, { countReads: true });
      for (let at = 0, steps = 1; at < steps; at++) {
        const run = withRecords(rig.arena, (deques) =>
          reader.run(
            () => countsIn(reader.arena),
            (step) => step === at && deques.detach(rig.deque, all),
          ),
        );
        steps = run.steps;
        expectAll(run.result);
      }
    });
  });

  it('while a writer hands its batches over, or dies at any step of that', () => {
    for (let at = 0, killed = true; killed; at++) {
      const [sender, thread] = [0, 1].map(() => new SteppedThread(rig.arena.buffer));
      const { locks } = rig.writer(2, thread.arena);
      withRecords(sender.arena, (deques) => {
        locks.lock(rig.deque);
        deques.detach(rig.deque, true);
        ({ killed } = thread.run(
          () => locks.unlock(rig.deque),
          (step) => (step === at ? 'kill' : expectAll()),
        ));
        expectAll();
        sender.run(
          () => {
            if (killed) deques.recoverFrom(2);
            deques.collectHandOver(rig.deque);
          },
          () => expectAll(),
        );
        expect(countsIn(rig.arena)).toEqual([ACCEPTED, ACCEPTED]);
      });
    }
  });
});
