import { expect, it } from 'vitest';
import { audit } from './audit';
import { createLedger, Outcome, recordAt } from './workload';

function stored(index) {
  const { key, value } = recordAt(0, index);
  return { partition: 0, offset: index, key: Buffer.from(key), value: Buffer.from(value) };
}

async function problemsWith(records, secondOutcome = Outcome.delivered) {
  const ledger = createLedger(3);
  ledger.outcomes.set([Outcome.delivered, secondOutcome]);
  ledger.offsets.set([0, 1]);
  const kafka = { scan: (_topic, onRecord) => records.forEach(onRecord) };
  return (await audit(kafka, 'topic', [ledger])).problems.map((problem) => problem.split(':')[0]);
}

const [first, second, third] = [0, 1, 2].map(stored);

it('passes a topic that holds what was acknowledged', async () => {
  expect(await problemsWith([first, second])).toEqual([]);
  expect(await problemsWith([first, second], Outcome.maybeWritten)).toEqual([]);
  expect(await problemsWith([first], Outcome.maybeWritten)).toEqual([]);
});

it.each([
  ['lost', [first]],
  ['lost', [first], Outcome.accepted],
  ['duplicated', [first, second, second]],
  ['out of order', [second, first]],
  ['never sent', [first, second, third]],
  ['altered', [first, { ...second, value: second.value.subarray(0, -1) }]],
  ['altered', [first, { ...second, key: null }]],
  ['not where reported', [first, { ...second, offset: 2 }]],
  ['not where reported', [first, { ...second, partition: 1 }]],
  ['reported as not written', [first, second], Outcome.notWritten],
  ['no outcome', [first, second], Outcome.pending],
])('finds a record that is: %s', async (problem, records, secondOutcome = undefined) => {
  expect(await problemsWith(records, secondOutcome)).toEqual([problem]);
});
