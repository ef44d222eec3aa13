import { isUtf8 } from 'node:buffer';
import { type ChildProcess, spawn } from 'node:child_process';
import { advance, type Cursor, NO_CURSOR, type Position } from '../checkpoint/positions';
import type { Progress } from '../checkpoint/progress';
import { sleep } from '../clock';
import { createChunker } from '../format/chunker';
import { LF } from '../format/lines';
import type { InputPlan } from '../plan';
import { type InputState, idleState, type Run } from '../run';
import { type Blocks, PAUSE } from '../text/blocks';
import type { Feeder } from './feeder';
import type { Input } from './input';
import { argumentsFor, cursorIn, type Journal, JournalQuestions, obstacleIn } from './journalctl';
import { Reading } from './reading';
import { streamBlocks } from './stream';

const RESTART_MS = 2000;
const CHECK_MS = 1000;

/** A quote inside a value is escaped, so no entry's text can pass for this. */
const BYTES = /(?<=\w" ?: ?)\[ ?\d[\d, ]*\]/g;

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
      cursor: cursorIn(last) ?? cursor,
    };
    return endsRecord ? advance(this.position, this.progress) : NO_CURSOR;
  }
}

/** systemd's journal, through journalctl. That is started again from the position's cursor whenever it ends. */
export class JournalInput implements Input {
  private readonly journal: Journal;
  private child?: ChildProcess;
  private waits: Promise<void>[] = [];
  /** The last cursor that was warned of. */
  private goneCursor?: string;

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
    const stopped = new Promise((resolve) => run.stopped.addEventListener('abort', resolve));
    while (!run.isStopped) {
      const failure = await this.readOn().catch((error: Error) => error.message);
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

  private get isInterrupted(): boolean {
    return this.run.isStopped || this.waits.length > 0;
  }

  /** Resolves if the run stops or an entry waits. Otherwise it rejects, with the reason why it could not go on. */
  private async readOn(): Promise<void> {
    this.checkAccess();
    await this.checkCursor();
    // Following keeps to one boot, so the entries of earlier ones are read first.
    for (const follows of [false, true]) {
      if (this.isInterrupted) return;
      await this.runJournalctl(follows).finally(() => {
        this.close();
        return this.feeder.pipeline.drained();
      });
    }
  }

  private async checkCursor(): Promise<void> {
    const { journal, position, run } = this;
    const { cursor } = position.appended;
    const questions = new JournalQuestions(journal, run.stopped);
    if (cursor === undefined && this.input.startAt === 'end') this.moveTo(await questions.lastCursor());
    if (!cursor || (await questions.hasEntry(cursor))) return;
    const isNew = await questions.hasBegunAnew(cursor);
    if (isNew) this.moveTo('');
    if (isNew || cursor !== this.goneCursor)
      run.warn(
        'The journal no longer has the last entry that was shipped, so later ones may be gone too.' +
          (isNew ? ' It has only one other boot, which is read from its start.' : ''),
      );
    this.goneCursor = cursor;
  }

  private checkAccess(): void {
    const obstacle = obstacleIn(this.journal);
    if (obstacle) throw new Error(obstacle);
  }

  private moveTo(cursor: string): void {
    const { position } = this;
    this.feeder.pipeline.commit(advance(position, { ...position.appended, cursor }));
  }

  private async runJournalctl(follows: boolean): Promise<void> {
    const { run, feeder, position } = this;
    const { pipeline } = feeder;
    const { cursor } = position.appended;
    const child = spawn('journalctl', argumentsFor(this.journal, cursor, follows), {
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.child = child;
    let said = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      said = text.trim().replace(/\s+/g, ' ');
      if (follows && !run.problems.has(this)) run.warn(`journalctl: ${said}`);
    });
    const ended = new Promise<string>((resolve) => {
      child.on('error', ({ message }) => resolve(`${message}.`));
      child.on('close', (code, signal) =>
        resolve(`journalctl ended with ${signal ?? `exit code ${code}`}. ${said}`.trim()),
      );
    });
    const identity = { name: 'journal', index: pipeline.index, isShared: !pipeline.workers.isThisThread };
    const text = this.entries(streamBlocks(child.stdout, run.stopped), cursor);
    const reading = new JournalReading(
      position,
      identity,
      createChunker(pipeline.recipe, run.clock),
      () => text,
      undefined,
      position.appended,
    );
    reading.wait = (until) => void this.waits.push(until);
    for (let checkAtMs = run.clock.now() + CHECK_MS; !this.isInterrupted; ) {
      const result = await feeder.feed(reading);
      if (result !== 'more' && result !== 'paused') {
        const failure = await ended;
        if (follows || child.exitCode !== 0) throw new Error(failure);
        return;
      }
      if (run.clock.now() < checkAtMs) continue;
      checkAtMs = run.clock.now() + CHECK_MS;
      this.checkAccess();
      run.problems.delete(this);
    }
  }

  /** Whole entries after the cursor. The half of one that journalctl leaves when it is killed is read again. */
  private async *entries(blocks: Blocks, cursor: string | undefined): Blocks {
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
      if (isFirst && cursorIn(whole.subarray(0, firstEnd)) === cursor) whole = whole.subarray(firstEnd);
      isFirst = false;
      if (whole.length > 0) yield withText(whole);
    }
  }
}
