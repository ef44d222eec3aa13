import { join } from 'node:path';
import type { Settings } from '../clients/protocol';
import { readJson, writeJson } from '../lib/json-file';
import { benchDirectory } from '../lib/paths';
import { type Entrant, rows } from './rows';
import { candidatesFor } from './search-space';

const FILE = join(benchDirectory, 'producers/settings.json');

/** By row, and then by entrant. */
type Swept = Record<string, Record<string, Settings>>;

export function settingsFor(row: string, entrant: Entrant): Settings {
  const swept = readJson<Swept>(FILE, {})[rows[row].tunedAs ?? row]?.[entrant.id];
  return { ...(swept ?? candidatesFor(entrant)[0]), ...entrant.settings };
}

export function saveSettings(row: string, entrant: Entrant, settings: Settings): void {
  const swept = readJson<Swept>(FILE, {});
  swept[row] = { ...swept[row], [entrant.id]: settings };
  writeJson(FILE, swept);
}
