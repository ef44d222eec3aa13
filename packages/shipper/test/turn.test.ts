import { expect, it } from 'vitest';
import { Turn } from '../src/append/turn';

it('tells a busy thread that a chunk of its own has the turn, until that chunk knows', async () => {
  const mine = new Turn();
  const theirs = new Turn(mine.word);
  const waiting = mine.wait(1);
  expect(mine.hasCome).toBe(false);
  theirs.pass(0);
  expect([mine.hasCome, theirs.hasCome]).toEqual([true, false]);
  expect(await waiting).toBe(true);
  expect(mine.hasCome).toBe(false);
});

it('ends a wait when it is closed', async () => {
  const turn = new Turn();
  const waiting = turn.wait(1);
  turn.close();
  expect(await waiting).toBe(false);
});
