import { isUtf8 } from 'node:buffer';
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { UsageError } from '@millrace/contract';
import { advance, type Cursor, NO_CURSOR, type Position } from '../checkpoint/positions';
import type { Progress } from '../checkpoint/progress';
import { sleep } from '../clock';
import { createChunker } from '../format/chunker';
import { LF } from '../format/lines';
import type { InputPlan } from '../plan';
import { type InputState, idleState, type Run } from '../run';
import { type Blocks, PAUSE } from '../text/blocks';
import type { Feeder } from './feeder';
import { Listings, statOf } from './files/folder';
import { forbiddenAt } from './files/forbidden';
import type { Input } from './input';
import { Reading } from './reading';
import { streamBlocks } from './stream';

type Journal = NonNullable<InputPlan['journal']>;

const RESTART_MS = 2000;

/** A quote inside a value is escaped, so no entry's text can pass for either of these. */
const CURSOR = /"__CURSOR" ?: ?"([^"]+)"/;
const BYTES = /(?<=\w" ?: ?)\[ ?\d[\d, ]*\]/g;

/** Without `--all`, journalctl prints null for a long field. */
function argumentsFor({ directory, units }: Journal): string[] {
  const where = directory === undefined ? [] : [`--directory=${directory}`];
  return ['--output=json', '--all', '--no-pager', ...where, ...units.map((unit) => `--unit=${unit}`)];
}

/**
 * `--follow` keeps to one boot, unless it has `--merge`. A folder may get another boot's entries at any time. The
 * system's journal cannot, and there `--merge` would add the journals of other machines.
 */
const followingOf = ({ directory }: Journal) =>
  directory === undefined ? ['--follow'] : ['--follow', '--merge'];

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

/** journalctl prints a field that has a control character as a list of bytes. One that is UTF-8 becomes text again. */
function withText(entries: Buffer): Buffer {
  const text = entries.toString();
  const mended = text.replace(BYTES, (list) => {
    const bytes = Buffer.from(JSON.parse(list));
    return isUtf8(bytes) ? JSON.stringify(bytes.toString()) : list;
  });
  return mended === text ? entries : Buffer.from(mended);
}

/** One run of journalctl. Its cursor is that of the last entry that was appended. */
class JournalReading extends Reading {
  private progress: Progress;

  constructor(
    private readonly position: Position,
    ...parts: [...ConstructorParameters<typeof Reading>]
  ) {
    super(...parts);
    this.progress = position.appended;
  }

  override advance(text: Buffer, lines: number, endsRecord: boolean): Cursor {
    super.advance(text, lines, endsRecord);
    const last = text.subarray(text.subarray(0, -1).lastIndexOf(LF) + 1);
    const { offset, cursor, samples } = this.progress;
    this.progress = {
      offset: offset + text.length,
      lines: this.appendedLines(),
      samples,
      finished: null,
      cursor: CURSOR.exec(last.toString('latin1'))?.[1] ?? cursor,
    };
    return endsRecord ? advance(this.position, this.progress) : NO_CURSOR;
  }
}

/** systemd's journal, through journalctl. That is started again from the position's cursor whenever it ends. */
export class JournalInput implements Input {
  private readonly journal: Journal;
  private child?: ChildProcess;
  private waits: Promise<void>[] = [];

  constructor(
    private readonly input: InputPlan,
    private readonly position: Position,
    private readonly feeder: Feeder,
    private readonly run: Run,
  ) {
    this.journal = input.journal as Journal;
  }

  async read(): Promise<boolean> {
    const { run, feeder } = this;
    run.count(feeder.pipeline.index, 'files');
    if (this.input.startAt === 'end' && this.position.appended.cursor === undefined) this.skipAll();
    const stopped = new Promise((resolve) => run.stopped.addEventListener('abort', resolve));
    while (!run.isStopped) {
      // Entries of earlier boots are read first, without following.
      const failure =
        obstacleIn(this.journal) ?? (await this.pass([])) ?? (await this.pass(followingOf(this.journal)));
      if (this.waits.length > 0) await Promise.race([Promise.all(this.waits.splice(0)), stopped]);
      else if (!run.isStopped) {
        const problem = `The journal cannot be read: ${failure} That is tried again.`;
        if (run.problems.get(this) !== problem) run.warn(problem);
        run.problems.set(this, problem);
        await sleep(run.clock, RESTART_MS, run.stopped);
      }
    }
    return true;
  }

  state(): InputState {
    return idleState();
  }

  paths(): string[] {
    return [];
  }

  close(): void {
    this.child?.kill();
    this.child?.stdout?.destroy();
  }

  /** The empty cursor stands for the start of a journal that had no entry to skip. */
  private skipAll(): void {
    const { position } = this;
    const { stdout } = spawnSync('journalctl', [
      ...argumentsFor(this.journal),
      '--lines=1',
      '--output-fields=PRIORITY',
    ]);
    this.feeder.pipeline.commit(
      advance(position, { ...position.appended, cursor: CURSOR.exec(String(stdout))?.[1] ?? '' }),
    );
  }

  /** Runs journalctl once. Resolves to why the journal must be read anew, or to undefined if it was read to its end. */
  private async pass(following: string[]): Promise<string | undefined> {
    const failure = await this.ship(following);
    this.close();
    await this.feeder.pipeline.drained();
    return this.run.isStopped || this.waits.length > 0 ? '' : failure;
  }

  private async ship(following: string[]): Promise<string | undefined> {
    const { run, feeder, position } = this;
    const { pipeline } = feeder;
    const { cursor } = position.appended;
    const follows = following.length > 0;
    // `--after-cursor` would skip an entry if the cursor's own is gone.
    const from = cursor ? `--cursor=${cursor}` : '--since=@0';
    const child = spawn('journalctl', [...argumentsFor(this.journal), ...following, '--no-tail', from], {
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.child = child;
    let said = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      said = text.trim().replace(/\s+/g, ' ');
      if (follows && !run.problems.has(this)) run.warn(`journalctl: ${said}`);
    });
    const ended = new Promise<string | undefined>((resolve) => {
      child.on('error', ({ message }) => resolve(`${message}.`));
      child.on('close', (code, signal) =>
        resolve(
          code === 0 && !follows
            ? undefined
            : `journalctl ended with ${signal ?? `exit code ${code}`}. ${said}`.trim(),
        ),
      );
    });
    const identity = { name: 'journal', index: pipeline.index, isShared: !pipeline.workers.isThisThread };
    const text = this.entries(streamBlocks(child.stdout, run.stopped), cursor, follows);
    const reading = new JournalReading(
      position,
      identity,
      createChunker(pipeline.recipe, run.clock),
      () => text,
      undefined,
      position.appended,
    );
    reading.wait = (until) => void this.waits.push(until);
    const startedMs = run.clock.now();
    while (!run.isStopped && this.waits.length === 0) {
      const result = await feeder.feed(reading);
      if (result !== 'more' && result !== 'paused') return ended;
      if (run.clock.now() - startedMs > RESTART_MS / 2) run.problems.delete(this);
    }
    return '';
  }

  /** Whole entries after the cursor. The half of one that journalctl leaves when it is killed is read again. */
  private async *entries(blocks: Blocks, cursor: string | undefined, follows: boolean): Blocks {
    let held: Buffer[] = [];
    let isFirst = !!cursor;
    for await (const block of blocks) {
      const end = block.lastIndexOf(LF) + 1;
      if (end === 0) {
        if (block.length > 0) held.push(block);
        else yield PAUSE;
        continue;
      }
      let whole = Buffer.concat([...held, block.subarray(0, end)]);
      held = [block.subarray(end)];
      const firstEnd = whole.indexOf(LF) + 1;
      if (isFirst && CURSOR.exec(whole.toString('latin1', 0, firstEnd))?.[1] === cursor)
        whole = whole.subarray(firstEnd);
      else if (isFirst && !follows)
        this.run.warn(
          'The journal no longer has the last entry that was shipped, so later ones may be gone too.',
        );
      isFirst = false;
      if (whole.length > 0) yield withText(whole);
    }
  }
}
