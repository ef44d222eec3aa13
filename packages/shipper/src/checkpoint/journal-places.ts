import { resolve } from 'node:path';
import type { InputPlan, Plan } from '../plan';
import type { Place, Places } from './places';
import { JOURNAL_PREFIX } from './saved';

type Journal = NonNullable<InputPlan['journal']>;

const prefixOf = ({ directory }: Journal) => `${JOURNAL_PREFIX}${directory ? resolve(directory) : 'system'}?`;
export const journalPathOf = (journal: Journal) => prefixOf(journal) + journal.units.toSorted().join(',');

export function journalPlace({ journal, topic }: InputPlan, places: Places): Place | undefined {
  const path = journalPathOf(journal as Journal);
  return [...places.all].find(
    (place) => place.path === path && (topic === undefined || place.topic === topic),
  );
}

/** Gives each journal input a place. One whose units have changed goes on from where it was. */
export function claimJournalPlaces({ inputs }: Pick<Plan, 'inputs'>, places: Places): void {
  const journals = inputs.filter(({ journal }) => journal);
  for (const input of journals) {
    if (journalPlace(input, places)) continue;
    const { topic = '', journal } = input as InputPlan & { journal: Journal };
    const claimed = journals.map((other) => journalPlace(other, places));
    const earlier = [...places.all].find(
      (place) =>
        place.topic === topic && place.path.startsWith(prefixOf(journal)) && !claimed.includes(place),
    );
    const path = journalPathOf(journal);
    if (earlier) places.change(earlier, { path });
    else places.add(topic, { path, movedTo: null, identity: null, seenNs: '0', preview: [], copyOf: null });
  }
}
