import { expect, it, onTestFinished, vi } from 'vitest';
import { Positions } from '../src/checkpoint/positions';
import { Saver } from '../src/checkpoint/saver';
import { Run } from '../src/run';

it('saves where a file is sooner than a longer preview, and that even if nothing is acknowledged', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const positions = new Positions([]);
  const saved = [];
  const store = { save: async () => saved.push(positions.takeChanges().files) };
  new Saver({ positions, store }, true, new Run({ warn() {} }, new AbortController().signal));
  const addFiles = async () => {
    const added = Array.from({ length: 100 }, () => positions.add('logs', { preview: [[0, 5, 1]] }));
    await vi.advanceTimersByTimeAsync(1000);
    expect(saved.splice(0).map(({ length }) => length)).toEqual([100]);
    return added;
  };
  await addFiles();
  const [position] = await addFiles();

  const preview = [...position.preview, [5, 9, 2]];
  positions.lengthenPreview(position, preview);
  await vi.advanceTimersByTimeAsync(3000);
  expect(saved).toEqual([]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(saved).toMatchObject([[{ id: position.id, preview }]]);
});
