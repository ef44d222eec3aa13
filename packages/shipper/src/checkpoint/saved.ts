import type { FileVersion, Identity } from '../inputs/files/folder';
import type { Progress, Sample } from './progress';

/** Which file a position belongs to, and where that is. */
export interface FileLocation {
  /** The absolute path under which the file was first found. */
  path: string;
  /** The real path at which it was last seen, if that is another. */
  movedTo: string | null;
  /** Null while no file is known to hold the text. */
  identity: Identity | null;
  /** The file's time of change when its text was first seen. No older file can be a copy of it. */
  seenNs: string;
  /** Samples of the head of text that is not shipped yet, by which a copy can be found if the file goes. */
  preview: readonly Sample[];
  /** Set if the file was not shipped because the position with this id has the same text. */
  copyOf: number | null;
}

/** The journal's positions have a path that no file can have. */
export const JOURNAL_PREFIX = 'journal:';
export const isJournal = ({ path }: Pick<FileLocation, 'path'>) => path.startsWith(JOURNAL_PREFIX);

export interface SavedFile extends FileLocation, Progress {
  id: number;
  topic: string;
}

export interface SavedProgress {
  id: number;
  progress: Progress;
}

/** How far the transactions of `--exactly-once` have come. Replaced, never changed. */
export interface ExactlyOnceState {
  /** The transactional id and the group. */
  id: string;
  /** The marker is the metadata of the group's offset for this topic's first partition. */
  topic: string;
  /** The marker that the files' progress belongs to. */
  committed: string | null;
  /** A transaction that may have committed, and the progress that is true if it has. */
  pending: { marker: string; files: SavedProgress[] } | null;
}

/** Whether only Kafka can say where the files stand. */
export const isInDoubt = (state: ExactlyOnceState | undefined) => !!state?.pending?.files.length;

/** All that a checkpoint says. */
export interface Saved {
  /** Tells this checkpoint from any other, for as long as it lives. */
  id?: string;
  /** Counts the saves. */
  generation: number;
  topics: string[];
  files: SavedFile[];
  exactlyOnce?: ExactlyOnceState;
}

/** What one save changes. A file that is already saved needs only its id and the fields that differ. */
export interface Changes {
  files: (Partial<SavedFile> & Pick<SavedFile, 'id'>)[];
  forget: number[];
  exactlyOnce?: ExactlyOnceState;
}

/** The message completes "The checkpoint is damaged: ". */
export class DamagedCheckpoint extends Error {}

export const WRONG_FIELD = 'a field is missing or wrong';
export const WRONG_CHECKSUM = 'its checksum does not match';

export const isCount = (value: unknown) => Number.isSafeInteger(value) && (value as number) >= 0;
const isDigits = (value: unknown) => typeof value === 'string' && /^-?\d+$/.test(value);
const isFileVersion = (version?: FileVersion) => isCount(version?.size) && isDigits(version?.modifiedNs);
const isIdentity = (identity?: Identity) =>
  isDigits(identity?.inode) && (identity?.bornNs === null || isDigits(identity?.bornNs));
const areSamples = (samples: unknown) =>
  Array.isArray(samples) && samples.every((sample) => sample?.length === 3 && sample.every?.(isCount));

const isProgress = (progress?: Partial<Progress>) =>
  [progress?.offset, progress?.lines].every(isCount) &&
  areSamples(progress?.samples) &&
  typeof (progress?.cursor ?? '') === 'string' &&
  (progress?.finished === null || isFileVersion(progress?.finished));

export function isExactlyOnceState(state: Partial<ExactlyOnceState> | null): boolean {
  const { id, topic, committed, pending } = state ?? {};
  const files = pending === null ? [] : pending?.files;
  return (
    [id, topic, committed ?? '', pending ? pending.marker : ''].every((text) => typeof text === 'string') &&
    Array.isArray(files) &&
    files.every((file) => isCount(file?.id) && isProgress(file.progress))
  );
}

export function isSavedFile(file: Partial<SavedFile>): boolean {
  return (
    [file.id, file.copyOf ?? 0].every(isCount) &&
    [file.topic, file.path, file.movedTo ?? ''].every((text) => typeof text === 'string') &&
    isDigits(file.seenNs) &&
    areSamples(file.preview) &&
    (file.identity === null || isIdentity(file.identity)) &&
    isProgress(file)
  );
}
