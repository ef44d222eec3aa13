import {
  Control,
  entryVersion,
  METADATA_HALF_BYTES,
  MetadataTable,
  readEntry,
} from '@millrace/shared-memory';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Rig } from './rig';
import { allowStepping, SteppedThread } from './stepping';

allowStepping();

const textOf = (letter, length = 30_000) => [letter.repeat(length)];

it('gives the latest of each entry through any number of compactions', () => {
  let compactions = 0;
  const change = fc.tuple(fc.nat(4), fc.constantFrom('a', 'é', '😀', '"'), fc.nat(20_000));
  fc.assert(
    fc.property(fc.array(change, { maxLength: 40, size: 'max' }), (changes) => {
      const { arena } = new Rig();
      const table = new MetadataTable(arena);
      const latest = new Array(5).fill(null);
      for (const [index, letter, length] of changes) {
        const value = letter.repeat(length);
        const version = entryVersion(arena, index);
        expect(table.publish(index, value)).toBe(true);
        expect(entryVersion(arena, index) - version).toBe(value === latest[index] ? 0 : 1);
        latest[index] = value;
        expect(latest.every((each, at) => readEntry(arena, at) === each)).toBe(true);
      }
      compactions += arena.words[Control.metadataEpoch];
    }),
    { seed: 17, numRuns: 25 },
  );
  expect(compactions).toBeGreaterThan(20);
});

it('a reader paused at any step, while its half is reused, still reads a whole entry', () => {
  for (let at = 0, steps = 1; at < steps; at++) {
    const { arena } = new Rig();
    const table = new MetadataTable(arena);
    table.publish(1, textOf('x', 100));
    table.publish(0, textOf('a'));
    const reader = new SteppedThread(arena.buffer, { countReads: true });
    const run = reader.run(
      () => readEntry(reader.arena, 0),
      (step) => {
        for (let n = 0; step === at && arena.words[Control.metadataEpoch] < 2; n++)
          table.publish(1, textOf('y', 20_000 + n));
      },
    );
    expect(run.result).toEqual(textOf('a'));
    steps = at === 0 ? run.steps : steps;
  }
});

it('a reader sees the old entry or the new at every step of a publication', () => {
  const { arena } = new Rig();
  const sender = new SteppedThread(arena.buffer);
  const table = new MetadataTable(sender.arena);
  table.publish(0, textOf('a'));
  table.publish(1, 'bystander');
  for (const [before, after] of ['ab', 'bc', 'cd', 'de', 'ef', 'fg', 'gh', 'hi', 'ij']) {
    sender.run(
      () => table.publish(0, textOf(after)),
      () => {
        expect([textOf(before), textOf(after)]).toContainEqual(readEntry(arena, 0));
        expect(readEntry(arena, 1)).toBe('bystander');
      },
    );
  }
  expect(arena.words[Control.metadataEpoch]).toBeGreaterThan(1);
});

it('refuses what does not fit, and keeps what it had', () => {
  const { arena } = new Rig();
  const table = new MetadataTable(arena);
  table.publish(0, 'kept');
  expect(table.publish(0, textOf('a', METADATA_HALF_BYTES))).toBe(false);
  expect(readEntry(arena, 0)).toBe('kept');
});
