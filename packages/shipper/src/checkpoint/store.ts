import { copyFile, rm } from 'node:fs/promises';
import { lock } from '@millrace/file-lock';
import { appendDurably, replaceDurably } from './durable-file';
import { formatChanges, formatState } from './format';
import type { Places } from './places';
import { checkpointFiles, type Loaded } from './read';
import type { ExactlyOnceState } from './saved';

/** The file is written anew once its appended lines are this much longer than its first. */
const SLACK_BYTES = 64 * 1024;

/** A run leaves no more appended lines than this for the next to read. */
const MAX_LEFT_BYTES = 1024 * 1024;

/** Resolves to the function that unlocks. */
export async function lockCheckpoint(givenPath: string): Promise<() => void> {
  const unlock = await lock(checkpointFiles(givenPath).path).catch((error) => {
    throw new Error(
      `The checkpoint ${givenPath} cannot be locked (${error.code ?? error.message}). ` +
        'Its folder must exist, be writable, and be able to hold a Unix socket.',
    );
  });
  if (unlock) return unlock;
  throw new Error(`Another shipper is using the checkpoint ${givenPath}. Stop it, or name another file.`);
}

/** Writes the checkpoint: the whole state now and then, and between those a line for each save. */
export class CheckpointStore {
  readonly id: string;
  /** The next save writes it, in one line with the places' changes. */
  exactlyOnce?: ExactlyOnceState;
  private savedExactlyOnce?: ExactlyOnceState;
  private readonly files: ReturnType<typeof checkpointFiles>;
  private generation: number;
  private stateBytes = 0;
  private appendedBytes = 0;
  /** Once a write has failed this stays rejected, because a line after a broken one would never be read. */
  private lastWrite: Promise<void> = Promise.resolve();

  constructor(
    givenPath: string,
    private readonly places: Places,
    private readonly topics: string[],
    loaded: Loaded | undefined,
  ) {
    this.files = checkpointFiles(givenPath);
    this.id = loaded?.id ?? process.getBuiltinModule('node:crypto').randomUUID();
    this.generation = loaded?.generation ?? 0;
    this.exactlyOnce = loaded?.exactlyOnce;
  }

  /** Writes the whole state, so that a disk that cannot take it is found before anything is sent. */
  start(loaded: Loaded | undefined): Promise<void> {
    const { path, backup, damaged } = this.files;
    return this.inTurn(async () => {
      if (loaded?.isFromBackup) await copyFile(path, damaged);
      // A backup that outlived its checkpoint describes another history.
      if (!loaded) await rm(backup, { force: true });
      await this.rewrite(loaded ? [backup, path] : [path]);
    });
  }

  /** The changes are taken when the write begins, so a later write never holds an earlier state. */
  save(): Promise<void> {
    return this.inTurn(async () => {
      const changes = this.places.takeChanges();
      if (this.exactlyOnce !== this.savedExactlyOnce) changes.exactlyOnce = this.exactlyOnce;
      this.savedExactlyOnce = this.exactlyOnce;
      if (changes.files.length + changes.forget.length === 0 && !changes.exactlyOnce) return;
      const line = formatChanges(++this.generation, changes);
      this.appendedBytes += line.length;
      if (this.appendedBytes > this.stateBytes + SLACK_BYTES) return this.rewrite();
      await appendDurably(this.files.path, line).catch((error) => {
        if (error.code !== 'ENOENT') throw error;
        return this.rewrite();
      });
    });
  }

  /** Never rejects: a failed save has been reported, and the checkpoint is true without the last rewrite. */
  close(): Promise<void> {
    return this.inTurn(async () => {
      if (this.appendedBytes > MAX_LEFT_BYTES) await this.rewrite();
    }).catch(() => {});
  }

  private inTurn(write: () => Promise<void>): Promise<void> {
    this.lastWrite = this.lastWrite.then(() =>
      write().catch((error) => {
        throw new Error(`The checkpoint ${this.files.path} cannot be written: ${error.message}`);
      }),
    );
    return this.lastWrite;
  }

  private async rewrite(paths = [this.files.backup, this.files.path]): Promise<void> {
    const { id, generation, topics, exactlyOnce } = this;
    const text = formatState({ id, generation, topics, files: this.places.toSaved(), exactlyOnce });
    this.savedExactlyOnce = exactlyOnce;
    for (const path of paths) await replaceDurably(path, this.files.draft, text);
    this.stateBytes = text.length;
    this.appendedBytes = 0;
  }
}
