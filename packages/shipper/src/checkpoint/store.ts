import { copyFile, readFile, rm } from 'node:fs/promises';
import { lock } from '@millrace/file-lock';
import { appendDurably, replaceDurably } from './durable-file';
import { formatChanges, formatState } from './format';
import type { Positions } from './positions';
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
  /** The next save writes it, in one line with the positions' changes. */
  exactlyOnce?: ExactlyOnceState;
  private savedExactlyOnce?: ExactlyOnceState;
  private readonly files: ReturnType<typeof checkpointFiles>;
  private generation: number;
  private isNew = false;
  private stateBytes = 0;
  private appendedBytes = 0;
  private lastWrite: Promise<unknown> = Promise.resolve();
  /** Set until the whole state is written, and again after a failure: a line after a broken one would never be read. */
  private needsRewrite = true;
  /** What the first write must do before it replaces the checkpoint. */
  private prepare?: () => Promise<void>;
  /** Resolves once what the state relies on is safe. It is called after that state has been taken. */
  beforeWrite: () => Promise<unknown> = async () => {};

  constructor(
    givenPath: string,
    private readonly positions: Positions,
    private readonly topics: string[],
    loaded: Loaded | undefined,
  ) {
    this.files = checkpointFiles(givenPath);
    this.id = loaded?.id ?? process.getBuiltinModule('node:crypto').randomUUID();
    this.generation = loaded?.generation ?? 0;
    this.exactlyOnce = loaded?.exactlyOnce;
  }

  /** Writes the whole state, so that a disk that cannot take it is found before anything is sent. */
  start(loaded: Loaded | undefined, isUpgrade: boolean): Promise<void> {
    const { path, backup, damaged, beforeUpgrade, draft } = this.files;
    this.isNew = !loaded;
    this.prepare = async () => {
      if (loaded?.isFromBackup) await copyFile(path, damaged);
      // An earlier release cannot read what is written from now on.
      if (isUpgrade)
        await replaceDurably(beforeUpgrade, draft, await readFile(loaded?.isFromBackup ? backup : path));
      // A backup that outlived its checkpoint describes another history.
      if (!loaded) await rm(backup, { force: true });
    };
    return this.save();
  }

  /** The changes are taken when the write begins, so a later write never holds an earlier state. */
  save(): Promise<void> {
    return this.inTurn(async () => {
      if (this.needsRewrite) return this.rewrite();
      const changes = this.positions.takeChanges();
      if (this.exactlyOnce !== this.savedExactlyOnce) changes.exactlyOnce = this.exactlyOnce;
      this.savedExactlyOnce = this.exactlyOnce;
      if (changes.files.length + changes.forget.length === 0 && !changes.exactlyOnce) return;
      const line = formatChanges(++this.generation, changes);
      this.appendedBytes += line.length;
      if (this.appendedBytes > this.stateBytes + SLACK_BYTES) return this.rewrite();
      await this.beforeWrite();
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
    const written = this.lastWrite.then(write).catch((error) => {
      this.needsRewrite = true;
      throw new Error(`The checkpoint ${this.files.path} cannot be written: ${error.message}`, {
        cause: error,
      });
    });
    this.lastWrite = written.catch(() => {});
    return written;
  }

  private async rewrite(): Promise<void> {
    await this.prepare?.();
    this.prepare = undefined;
    const { id, generation, topics, exactlyOnce, files } = this;
    this.positions.forgetChanges();
    const text = formatState({ id, generation, topics, files: this.positions.toSaved(), exactlyOnce });
    this.savedExactlyOnce = exactlyOnce;
    await this.beforeWrite();
    for (const path of this.isNew ? [files.path] : [files.backup, files.path])
      await replaceDurably(path, files.draft, text);
    this.stateBytes = text.length;
    this.appendedBytes = 0;
    this.isNew = this.needsRewrite = false;
  }
}
