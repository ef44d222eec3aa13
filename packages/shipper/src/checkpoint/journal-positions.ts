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

/** Gives each journal input a position. One whose units have changed, or were divided, goes on from where it was. */
export function claimJournalPositions({ inputs }: Pick<Plan, 'inputs'>, positions: Positions): void {
  const journals = inputs.filter(({ journal }) => journal);
  const claimed = journals.map((input) => journalPosition(input, positions));
  const unclaimed = [...positions.all]
    .filter((position) => !claimed.includes(position))
    .map((position) => ({ position, path: position.path }));
  for (const input of journals) {
    if (journalPosition(input, positions)) continue;
    const { topic = '', journal } = input as InputPlan & { journal: Journal };
    const earlier = unclaimed.filter(
      ({ position, path }) => position.topic === topic && path.startsWith(prefixOf(journal)),
    );
    const isFree = ({ position, path }: (typeof earlier)[0]) => position.path === path;
    const source = earlier.find(({ path }) => hadUnitOf(journal, path)) ?? earlier.find(isFree);
    const path = journalPathOf(journal);
    const location = { path, movedTo: null, identity: null, seenNs: '0', preview: [], copyOf: null };
    // A transaction in doubt knows a position by its id, so that is kept if it can be.
    if (source && isFree(source)) positions.change(source.position, { path });
    else positions.add(topic, location, source?.position.acknowledged);
  }
}

function hadUnitOf(journal: Journal, earlierPath: string): boolean {
  const units = earlierPath.slice(prefixOf(journal).length);
  return units === '' || units.split(',').some((unit) => journal.units.includes(unit));
}
