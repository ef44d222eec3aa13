// How journalctl is called, and what it is asked beside the entries.
import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { UsageError } from '@millrace/contract';
import type { InputPlan } from '../plan';
import { Listings, statOf } from './files/folder';
import { forbiddenAt } from './files/forbidden';

export type Journal = NonNullable<InputPlan['journal']>;

/** A quote inside a value is escaped, so no entry's text can pass for this. */
const CURSOR = /"__CURSOR" ?: ?"([^"]+)"/;

const ONE_ENTRY = ['--lines=1', '--output=json', '--output-fields=PRIORITY'];

export const cursorIn = (entry: Buffer): string | undefined => CURSOR.exec(entry.toString('latin1'))?.[1];

const placeOf = ({ directory }: Journal) => (directory === undefined ? [] : [`--directory=${directory}`]);

/** From the cursor's own entry on. `--after-cursor` would skip an entry if that one is gone. */
export function argumentsFor(journal: Journal, cursor: string | undefined, follows: boolean): string[] {
  return [
    // Without `--all`, journalctl prints null for a long field.
    ...['--output=json', '--all', '--no-pager', '--no-tail', ...placeOf(journal)],
    ...journal.units.map((unit) => `--unit=${unit}`),
    cursor ? `--cursor=${cursor}` : '--since=@0',
    // `--follow` keeps to one boot, unless it has `--merge`. A folder may get another boot's entries at any time.
    // The system's journal cannot, and there `--merge` would add the journals of other machines.
    ...(follows ? ['--follow'] : []),
    ...(follows && journal.directory !== undefined ? ['--merge'] : []),
  ];
}

/** The short questions about a journal. Each rejects if journalctl fails, or the signal aborts. */
export class JournalQuestions {
  constructor(
    private readonly journal: Journal,
    private readonly signal: AbortSignal,
  ) {}

  /** Of any unit. The empty cursor stands for the start of a journal that has no entry. */
  async lastCursor(): Promise<string> {
    return cursorIn(await this.ask(ONE_ENTRY)) ?? '';
  }

  async hasEntry(cursor: string): Promise<boolean> {
    return cursorIn(await this.ask([`--cursor=${cursor}`, ...ONE_ENTRY])) === cursor;
  }

  /**
   * Whether the journal has begun anew since the cursor, as one that is kept in memory does at each boot. journalctl
   * would then seek by the cursor's time, and pass over entries if the clock has gone back.
   */
  async hasBegunAnew(cursor: string): Promise<boolean> {
    const boots = String(await this.ask(['--field=_BOOT_ID'])).match(/^[\da-f]{32}$/gm) ?? [];
    return boots.length === 1 && !cursor.includes(`b=${boots[0]}`);
  }

  private async ask(words: string[]): Promise<Buffer> {
    const options = { encoding: 'buffer', signal: this.signal } as const;
    try {
      return (await promisify(execFile)('journalctl', [...placeOf(this.journal), ...words], options)).stdout;
    } catch (error) {
      throw new Error((error as Error).message.trim().replace(/\s+/g, ' '));
    }
  }
}

/** Why a folder cannot be read whole just now. journalctl would skip a file in silence, and the cursor would pass it. */
export function obstacleIn({ directory }: Journal): string | undefined {
  if (directory === undefined) return undefined;
  if (!statOf(directory)) return `The folder ${directory} is missing. "journal" takes "system" or a folder.`;
  const listings = new Listings();
  const named = (folder: string, pattern: RegExp) =>
    (listings.names(folder) ?? []).filter((name) => pattern.test(name)).map((name) => join(folder, name));
  const folders = [directory, ...named(directory, /^[\da-f]{32}$/)];
  const paths = folders.flatMap((folder) => [folder, ...named(folder, /\.journal~?$/)]);
  const error = paths.map(forbiddenAt).find(Boolean);
  return error && `${error.message}. Give this user access, as the group systemd-journal has.`;
}

/** Throws if the journal could never be read. */
export function checkJournal({ directory }: Journal): void {
  const { error } = spawnSync('journalctl', ['--version']);
  if (error)
    throw new UsageError(
      `The journal is read with journalctl, which cannot be run (${error.message}). Install systemd's tools.`,
    );
  if (directory !== undefined && statOf(directory)?.isDirectory() === false)
    throw new UsageError(
      `"journal" takes "system" or a folder of journal files, and ${directory} is no folder.`,
    );
}
