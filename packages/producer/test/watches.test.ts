import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Watches } from '../src/send/watches';

const step = fc.record({
  action: fc.constantFrom('send', 'send', 'watch', 'watch', 'stop', 'enter', 'fail'),
  pick: fc.nat(),
});

it('ends a watch when the sends before it have left, with their first failure', () => {
  const property = fc.property(fc.array(step, { maxLength: 200, size: 'max' }), (steps) => {
    const watches = new Watches();
    const waiting = [];
    const all = [];
    let lastSerial = 0;
    for (const { action, pick } of steps) {
      if (action === 'send') waiting.push(++lastSerial);
      else if (action === 'watch') {
        const watch = { awaited: new Set(waiting), error: null, heard: [] };
        watch.stop = watches.add(lastSerial, waiting.length, (error) => watch.heard.push(error));
        all.push(watch);
      } else if (action === 'stop' && all.length > 0) {
        const watch = all[pick % all.length];
        watch.stop();
        if (watch.awaited.size > 0) watch.awaited.add('stopped');
      } else if (waiting.length > 0) {
        const [serial] = waiting.splice(pick % waiting.length, 1);
        const error = action === 'fail' ? `error ${serial}` : null;
        for (const watch of all) if (watch.awaited.delete(serial)) watch.error ??= error;
        for (const end of watches.countOff([{ serial, error, records: 1 }])) end();
      }
      expect(all.map(({ heard }) => heard)).toEqual(
        all.map(({ awaited, error }) => (awaited.size === 0 ? [error] : [])),
      );
    }
  });
  fc.assert(property, { seed: 12, numRuns: 100 });
});

it('does not visit every watch for each send that leaves', () => {
  const watches = new Watches();
  const count = 1024;
  let comparisons = 0;
  let ended = 0;
  for (let serial = 1; serial <= count; serial++) watches.add(serial, serial, () => ended++);
  for (let number = count; number >= 1; number--) {
    const serial = {
      valueOf() {
        comparisons++;
        return number;
      },
    };
    for (const end of watches.countOff([{ serial, error: null, records: 1 }])) end();
  }
  expect(ended).toBe(count);
  expect(comparisons).toBeLessThan(20 * count);
});
