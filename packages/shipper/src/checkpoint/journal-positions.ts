import { resolve } from 'node:path';
import type { InputPlan, Plan } from '../plan';
import type { Position, Positions } from './positions';
import { JOURNAL_PREFIX } from './saved';

type Journal = NonNullable<InputPlan['journal']>;

const prefixOf = ({ directory }: Journal) => `${JOURNAL_PREFIX}${directory ? resolve(directory) : 'system'}?`;
export const journalPathOf = (journal: Journal) => prefixOf(journal) + journal.units.toSorted().join(',');

export function journalPosition({ journal, topic }: InputPlan, positions: Positions): Position | undefined {
  const path = journalPathOf(journal as Journal);
  return [...positions.all].find(
    (position) => position.path === path && (topic === undefined || position.topic === topic),
  );
}

/** Gives each journal input a position. One whose units have changed goes on from where it was. */
export function claimJournalPositions({ inputs }: Pick<Plan, 'inputs'>, positions: Positions): void {
  const journals = inputs.filter(({ journal }) => journal);
  for (const input of journals) {
    if (journalPosition(input, positions)) continue;
    const { topic = '', journal } = input as InputPlan & { journal: Journal };
    const claimed = journals.map((other) => journalPosition(other, positions));
    const earlier = [...positions.all].find(
      (position) =>
        position.topic === topic &&
        position.path.startsWith(prefixOf(journal)) &&
        !claimed.includes(position),
    );
    const path = journalPathOf(journal);
    if (earlier) positions.change(earlier, { path });
    else
      positions.add(topic, { path, movedTo: null, identity: null, seenNs: '0', preview: [], copyOf: null });
  }
}
