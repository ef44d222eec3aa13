import { crc32 } from 'node:zlib';
import type { FileVersion, Identity } from '../inputs/files/folder';
import {
  DamagedCheckpoint,
  isSavedFile,
  type Saved,
  type SavedFile,
  WRONG_CHECKSUM,
  WRONG_FIELD,
} from './saved';

interface Version1File extends Identity {
  path: string;
  seenNs: string;
  offset: number;
  lines: number;
  /** Of the first `offset` bytes of the text. */
  crc32: number;
  finished: FileVersion | null;
}

export interface Version1 {
  topic: string;
  files: Version1File[];
  checksum: number;
}

/** Version 1 has one sum of all the shipped text, which is a single long sample. Resuming the file replaces it. */
export function migrateVersion1({ topic, files, checksum }: Version1): Saved {
  if (typeof topic !== 'string' || !Array.isArray(files) || files.includes(null as never)) {
    throw new DamagedCheckpoint(WRONG_FIELD);
  }
  const migrated = files.map(
    ({ path, inode, bornNs, seenNs, offset, lines, crc32: sum, finished }, id): SavedFile => ({
      ...{ id, topic, path, seenNs, offset, lines, finished },
      identity: { inode, bornNs },
      samples: offset === 0 ? [] : [[0, offset, sum]],
      movedTo: null,
      preview: [],
      copyOf: null,
    }),
  );
  if (!migrated.every(isSavedFile)) throw new DamagedCheckpoint(WRONG_FIELD);
  if (checksum !== crc32(JSON.stringify({ topic, files }))) throw new DamagedCheckpoint(WRONG_CHECKSUM);
  return { generation: 0, topics: [topic], files: migrated };
}
