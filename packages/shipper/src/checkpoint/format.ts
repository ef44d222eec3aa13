// Every released version of this format must keep opening: see the test fixtures, and saved.ts for the fields.
//
// Version 2 has one JSON object on each line. Its last field is `checksum`, the CRC-32 of the bytes before
// `,"checksum":`. The first line is a `Heading`, with the whole state. Each later one has `Changes`, and a
// `generation` that is one more than the line before. A reader ignores fields that it does not know.
import { crc32 } from 'node:zlib';
import {
  type Changes,
  DamagedCheckpoint,
  isCount,
  isExactlyOnceState,
  isJournal,
  isSavedFile,
  type Saved,
  type SavedFile,
  WRONG_CHECKSUM,
  WRONG_FIELD,
} from './saved';
import { migrateVersion1, type Version1 } from './version-1';

const FORMAT = 'millrace-checkpoint';
const VERSION = 2;
const EXACTLY_ONCE = 'exactly-once';
const JOURNAL = 'journal';
const CHECKSUM_KEY = ',"checksum":';
const MAX_ENDING_BYTES = `${CHECKSUM_KEY}${2 ** 32}}\n`.length;

interface Heading extends Saved {
  format: string;
  version: number;
  /** Features that a reader must know. It refuses any other. */
  requires?: string[];
}

/** A later release wrote the checkpoint. The message completes "The checkpoint ". */
export class NewerCheckpoint extends Error {}

export interface Parsed extends Saved {
  /** Set if this line and those after it could not be used. */
  damagedLine?: number;
  isVersion1?: boolean;
}

/** The first line of a checkpoint, which holds the whole state. */
export function formatState(saved: Saved): Buffer {
  const features = [
    ...(saved.exactlyOnce ? [EXACTLY_ONCE] : []),
    ...(saved.files.some(isJournal) ? [JOURNAL] : []),
  ];
  const requires = features.length > 0 ? features : undefined;
  return formatLine({ format: FORMAT, version: VERSION, requires, ...saved });
}

/** A line to append. */
export function formatChanges(generation: number, changes: Changes): Buffer {
  return formatLine({ generation, ...changes });
}

function formatLine(fields: object): Buffer {
  const json = JSON.stringify(fields);
  // The line may be megabytes long, so it is encoded where it stays.
  const line = Buffer.allocUnsafe(Buffer.byteLength(json) + MAX_ENDING_BYTES);
  const bodyBytes = line.write(json) - 1;
  const ending = `${CHECKSUM_KEY}${crc32(line.subarray(0, bodyBytes))}}\n`;
  return line.subarray(0, bodyBytes + line.write(ending, bodyBytes));
}

function parseJson<T>(text: string): T | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const hasChecksum = (line: string) => {
  const at = line.lastIndexOf(CHECKSUM_KEY);
  return at > 0 && line.slice(at + CHECKSUM_KEY.length) === `${crc32(line.slice(0, at))}}`;
};

/** The state after the last line that is sound. Throws if the first is not. */
export function parseCheckpoint(content: string): Parsed {
  // An editor may have added a byte order mark, carriage returns or a blank line. `trim` removes all three.
  const text = content.trim();
  const lines = text.split(/\r?\n/);
  // Version 1 is one document on many lines.
  const heading = parseJson<Heading | null>(lines[0]) ?? parseJson<Heading | null>(text);
  if (heading === undefined) throw new DamagedCheckpoint(text === '' ? 'it is empty' : 'it is not JSON');
  if (heading?.format !== FORMAT || !isCount(heading.version)) {
    throw new DamagedCheckpoint('its format is not named');
  }
  if (heading.version > VERSION) {
    throw new NewerCheckpoint(`has version ${heading.version}, and this millrace reads up to ${VERSION}`);
  }
  if (heading.version === 1) return { ...migrateVersion1(heading as unknown as Version1), isVersion1: true };
  if (!hasChecksum(lines[0])) throw new DamagedCheckpoint(WRONG_CHECKSUM);
  const unknown = [heading.requires ?? []]
    .flat()
    .find((feature) => ![EXACTLY_ONCE, JOURNAL].includes(feature));
  if (unknown !== undefined) throw new NewerCheckpoint(`needs the feature "${unknown}"`);
  return replay(heading, lines);
}

function replay(heading: Heading, lines: string[]): Parsed {
  const { id, topics } = heading;
  const files = new Map<number, SavedFile>();
  if (!isCount(heading.generation) || !Array.isArray(topics) || !apply(files, heading)) {
    throw new DamagedCheckpoint(WRONG_FIELD);
  }
  let { generation, exactlyOnce } = heading;
  for (let index = 1; index < lines.length; index++) {
    const save = hasChecksum(lines[index]) ? parseJson<Changes & Saved>(lines[index]) : undefined;
    if (save?.generation !== generation + 1 || !apply(files, save)) {
      return { id, generation, topics, files: [...files.values()], exactlyOnce, damagedLine: index + 1 };
    }
    generation++;
    exactlyOnce = save.exactlyOnce ?? exactlyOnce;
  }
  return { id, generation, topics, files: [...files.values()], exactlyOnce };
}

/** Returns false, and changes nothing, if a field is wrong. */
function apply(
  files: Map<number, SavedFile>,
  { files: changed, forget = [], exactlyOnce }: Partial<Changes>,
): boolean {
  if (exactlyOnce !== undefined && !isExactlyOnceState(exactlyOnce)) return false;
  if (!Array.isArray(changed) || !Array.isArray(forget)) return false;
  const merged = changed.map((file) => ({ ...files.get(file?.id), ...file }));
  if (!merged.every(isSavedFile)) return false;
  for (const file of merged) files.set(file.id, file as SavedFile);
  for (const id of forget) files.delete(id);
  return true;
}
