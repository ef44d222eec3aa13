import { crc32 } from 'node:zlib';
import type { Identity, Stamp } from '../input/folder';

// Every released version of this format must keep opening: see docs/shipper.md and the test fixtures.
const FORMAT = 'millrace-checkpoint';
const VERSION = 1;

/** How much of a file's text is done with. */
export interface Progress {
  offset: number;
  lines: number;
  /** CRC-32 of the first `offset` bytes of the text. */
  crc32: number;
  /** Set if that is all that the file held while it had this stamp. */
  finished: Stamp | null;
}

export interface SavedFile extends Identity, Progress {
  /** The absolute path under which the file was found. */
  path: string;
  /** The file's time of change when it was opened. No older file can be a copy of it. */
  seenNs: string;
}

export interface Saved {
  topic: string;
  files: SavedFile[];
}

export const NO_PROGRESS: Progress = { offset: 0, lines: 0, crc32: 0, finished: null };

const checksumOf = ({ topic, files }: Saved) => crc32(JSON.stringify({ topic, files }));

export function formatCheckpoint(saved: Saved): string {
  return `${JSON.stringify({ format: FORMAT, version: VERSION, ...saved, checksum: checksumOf(saved) }, null, 2)}\n`;
}

const isCount = (value: unknown) => Number.isSafeInteger(value) && (value as number) >= 0;
const isDigits = (value: unknown) => typeof value === 'string' && /^-?\d+$/.test(value);

function isSavedFile(file: Partial<SavedFile> | null): boolean {
  return (
    typeof file?.path === 'string' &&
    [file.inode, file.seenNs].every(isDigits) &&
    (file.bornNs === null || isDigits(file.bornNs)) &&
    [file.offset, file.lines, file.crc32].every(isCount) &&
    (file.finished === null || (isCount(file.finished?.size) && isDigits(file.finished?.modifiedNs)))
  );
}

export function parseCheckpoint(text: string, path: string): Saved {
  const damaged = (reason: string) =>
    new Error(
      `The checkpoint ${path} is damaged or is another kind of file: ${reason}. Nothing was sent. ` +
        'Restore it, or name a new checkpoint to send every file from its start.',
    );
  let document: (Saved & { format: unknown; version: number; checksum: unknown }) | null;
  try {
    // An editor may have added a byte order mark.
    document = JSON.parse(text.replace(/^\ufeff/, ''));
  } catch {
    throw damaged(text === '' ? 'it is empty' : 'it is not JSON');
  }
  if (document?.format !== FORMAT || !isCount(document.version)) throw damaged('its format is not named');
  if (document.version > VERSION) {
    throw new Error(
      `The checkpoint ${path} has version ${document.version}, and this millrace reads up to ${VERSION}. ` +
        'Nothing was sent. Upgrade millrace.',
    );
  }
  const { version, topic, files } = document;
  if (
    version !== VERSION ||
    typeof topic !== 'string' ||
    !Array.isArray(files) ||
    !files.every(isSavedFile)
  ) {
    throw damaged('a field is missing or wrong');
  }
  if (document.checksum !== checksumOf({ topic, files })) throw damaged('its checksum does not match');
  return { topic, files };
}
