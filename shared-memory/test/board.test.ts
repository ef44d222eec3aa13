import { BOARD_HALF_BYTES, Board, Control, noticeVersion, readNotice } from '@millrace/shared-memory';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Rig } from './rig';
import { allowStepping, SteppedThread } from './stepping';

allowStepping();

const notice = (letter, length = 30_000) => [letter.repeat(length)];

it('gives the latest of each notice through any number of compactions', () => {
  let compactions = 0;
  const change = fc.tuple(fc.nat(4), fc.constantFrom('a', 'é', '😀', '"'), fc.nat(20_000));
  fc.assert(
    fc.property(fc.array(change, { maxLength: 40, size: 'max' }), (changes) => {
      const { arena } = new Rig();
      const board = new Board(arena);
      const latest = new Array(5).fill(null);
      for (const [index, letter, length] of changes) {
        const value = letter.repeat(length);
        const version = noticeVersion(arena, index);
        expect(board.publish(index, value)).toBe(true);
        expect(noticeVersion(arena, index) - version).toBe(value === latest[index] ? 0 : 1);
        latest[index] = value;
        expect(latest.every((each, at) => readNotice(arena, at) === each)).toBe(true);
      }
      compactions += arena.words[Control.boardEpoch];
    }),
    { seed: 17, numRuns: 25 },
  );
  expect(compactions).toBeGreaterThan(20);
});

it('a reader paused at any step, while its half is reused, still reads a whole notice', () => {
  for (let at = 0, steps = 1; at < steps; at++) {
    const { arena } = new Rig();
    const board = new Board(arena);
    board.publish(1, notice('x', 100));
    board.publish(0, notice('a'));
    const reader = new SteppedThread(arena.buffer, { countReads: true });
    const run = reader.run(
      () => readNotice(reader.arena, 0),
      (step) => {
        for (let n = 0; step === at && arena.words[Control.boardEpoch] < 2; n++)
          board.publish(1, notice('y', 20_000 + n));
      },
    );
    expect(run.result).toEqual(notice('a'));
    steps = at === 0 ? run.steps : steps;
  }
});

it('a reader sees the old notice or the new at every step of a publication', () => {
  const { arena } = new Rig();
  const sender = new SteppedThread(arena.buffer);
  const board = new Board(sender.arena);
  board.publish(0, notice('a'));
  board.publish(1, 'bystander');
  for (const [before, after] of ['ab', 'bc', 'cd', 'de', 'ef', 'fg', 'gh', 'hi', 'ij']) {
    sender.run(
      () => board.publish(0, notice(after)),
      () => {
        expect([notice(before), notice(after)]).toContainEqual(readNotice(arena, 0));
        expect(readNotice(arena, 1)).toBe('bystander');
      },
    );
  }
  expect(arena.words[Control.boardEpoch]).toBeGreaterThan(1);
});

it('refuses what does not fit, and keeps what it had', () => {
  const { arena } = new Rig();
  const board = new Board(arena);
  board.publish(0, 'kept');
  expect(board.publish(0, notice('a', BOARD_HALF_BYTES))).toBe(false);
  expect(readNotice(arena, 0)).toBe('kept');
});
