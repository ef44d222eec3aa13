import { resolve } from 'node:path';
import { shareUnits } from '../fields/overlap';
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

/** Entries of one sequence are numbered, and others have only their times. No cursor comes before any. */
function compareCursors(...positions: [Position, Position]): number {
  const [a, b] = positions.map(
    ({ acknowledged }) => new URLSearchParams(acknowledged.cursor?.replaceAll(';', '&')),
  );
  const name = a.get('s') === b.get('s') ? 'i' : 't';
  return Number.parseInt(a.get(name) ?? '0', 16) - Number.parseInt(b.get(name) ?? '0', 16);
}

/** Of the positions that no input has, those that this one may stem from, earliest first. */
function sourcesOf({ topic = '', journal }: InputPlan, unclaimed: Position[]): Position[] {
  const prefix = prefixOf(journal as Journal);
  const alike = unclaimed.filter((position) => position.topic === topic && position.path.startsWith(prefix));
  const unitsOf = ({ path }: Position) => path.slice(prefix.length).split(',').filter(Boolean);
  const sharing = alike.filter((position) => shareUnits(unitsOf(position), (journal as Journal).units));
  return (sharing.length > 0 ? sharing : alike).sort(compareCursors);
}

/**
 * Gives each journal input a position. One whose units have changed goes on from where it was. Positions that exist
 * are replaced, so no transaction that names one may be in doubt.
 */
export function claimJournalPositions(
  { inputs }: Pick<Plan, 'inputs'>,
  positions: Positions,
  warn: (message: string) => void,
): void {
  const journals = inputs.filter(({ journal }) => journal);
  const claimed = journals.map((input) => journalPosition(input, positions));
  const unclaimed = [...positions.all].filter((position) => !claimed.includes(position));
  for (const input of journals) {
    if (journalPosition(input, positions)) continue;
    const sources = sourcesOf(input, unclaimed);
    const path = journalPathOf(input.journal as Journal);
    const location = { path, movedTo: null, identity: null, seenNs: '0', preview: [], copyOf: null };
    positions.add(input.topic ?? '', location, sources[0]?.acknowledged);
    for (const source of sources) positions.remove(source);
    if (sources.length > 1)
      warn(
        `Input ${inputs.indexOf(input) + 1} takes the place of ${sources.length} that read the journal. It goes on from the earliest, so entries may be sent again.`,
      );
  }
}
