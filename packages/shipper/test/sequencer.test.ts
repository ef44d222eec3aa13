import { expect, it } from 'vitest';
import { Sequencer } from '../src/append/sequencer';

it('tells a busy thread that a chunk of its own has the turn, until that chunk knows', async () => {
  const mine = new Sequencer();
  const theirs = new Sequencer(mine.word);
  const waiting = mine.wait(1);
  expect(mine.hasCome).toBe(false);
  theirs.pass(0);
  expect([mine.hasCome, theirs.hasCome]).toEqual([true, false]);
  expect(await waiting).toBe(true);
  expect(mine.hasCome).toBe(false);
});

it('ends a wait when it is closed', async () => {
  const turn = new Sequencer();
  const waiting = turn.wait(1);
  turn.close();
  expect(await waiting).toBe(false);
});
