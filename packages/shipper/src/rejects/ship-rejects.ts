import { createReadStream, lchownSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { UsageError } from '@millrace/contract';
import { lock } from '@millrace/file-lock';
import { appendDurably } from '../checkpoint/durable-file';
import { journalPathOf } from '../checkpoint/journal-positions';
import { NO_PROGRESS } from '../checkpoint/progress';
import { checkpointFiles, shippingFiles } from '../checkpoint/read';
import { type Coverage, coverageOf } from '../fields/overlap';
import { templateNames } from '../fields/template';
import { breaksAround } from '../format/line-breaks';
import { LF, maxHeldBytes } from '../format/lines';
import type { Feeder } from '../inputs/feeder';
import { statOf, versionOf } from '../inputs/files/folder';
import type { Reading } from '../inputs/reading';
import type { InputPlan, Plan } from '../plan';
import type { Run } from '../run';
import type { Blocks } from '../text/blocks';
import { formatEntry, parseEntry, type Rejected } from './entry';

/** Ships a file past what is `done` with. It yields how far it has come, in its own unit, where it may be stopped. */
type Shipping = (path: string, done: number) => AsyncGenerator<number>;

/** Progress is noted after about this much text, so a kill repeats no more. */
const STEP_BYTES = 1024 * 1024;

/** A note holds only for the file as it was. One that has been edited since is shipped from its start. */
function versionAt(path: string): string {
  const stats = statOf(path);
  return stats ? `${Object.values(versionOf(stats))}\n` : 'gone';
}

function readNote(path: string, version: string): number {
  const text = statOf(path) ? readFileSync(path, 'latin1') : '';
  return text.endsWith(` ${version}`) ? Number.parseInt(text, 10) || 0 : 0;
}

/** Root may ship the lines of an agent that is another user, and that must be able to add to the new file. */
function keepOwner(moved: string, path: string): void {
  const before = statOf(moved);
  if (before && process.getuid?.() === 0 && statOf(path)?.uid === 0n)
    lchownSync(path, Number(before.uid), Number(before.gid));
}

/** The input that read the line. One with another topic is never it, since that may have sent the line itself. */
function inputOf({ topic, file, journal: read }: Rejected, inputs: InputPlan[], covers: Coverage[]): number {
  const readers = inputs.filter(
    (input, index) =>
      (input.topic ?? topic) === topic && (input.journal ? file === 'journal' : covers[index](resolve(file))),
  );
  const same = readers.filter(({ journal }) => journal && journalPathOf(journal) === read);
  // Inputs that share a file and a topic may differ in their rules, and a guess could bypass some.
  const [first, ...others] = same.length > 0 ? same : readers;
  const rulesOf = ({ recipe, topic }: InputPlan) => JSON.stringify([topic, recipe], shown);
  return first && others.every((other) => rulesOf(other) === rulesOf(first)) ? inputs.indexOf(first) : -1;
}

const shown = (_: string, value: unknown) => (value instanceof RegExp ? String(value) : value);

/**
 * Ships rejected lines again, under their inputs' rules. Their file is first moved aside, so a running agent and the
 * lines that are still bad begin a new one. It is removed only once all of its lines are in Kafka or in that new file.
 */
export class RejectsShipper {
  private lacksNotes = false;

  constructor(
    private readonly plan: Plan,
    private readonly feeders: Feeder[],
    private readonly run: Run,
  ) {}

  /** Resolves to whether all were dealt with. */
  async ship(): Promise<boolean> {
    const { checkpoint, inputs } = this.plan;
    const named = new Set(inputs.flatMap(({ rejects }) => (rejects ? resolve(rejects) : [])));
    if (!checkpoint && named.size === 0)
      throw new UsageError('There is no "checkpoint" and no "rejects", so no line has been kept.');
    if (checkpoint) {
      const { rejects } = checkpointFiles(checkpoint);
      await this.shipFile(rejects, (path, done) => this.shipEntries(path, done, rejects));
    }
    for (const path of named) {
      const owners = inputs.filter(({ rejects }) => rejects && resolve(rejects) === path);
      const fromPath = templateNames(owners[0].recipe.topic ?? []).find((name) =>
        /^(file$|kubernetes\.)/.test(name),
      );
      if (fromPath)
        this.run.fail(
          `The lines in ${path} do not say which file they came from, so {${fromPath}} cannot name their topic. Ship it with millrace produce. Without "rejects", later ones are kept with their file's name.`,
        );
      else if (owners.length === 1)
        await this.shipFile(path, (moved, done) => this.shipLines(moved, done, inputs.indexOf(owners[0])));
      else
        this.run.fail(
          `Several inputs share ${path}, and its lines do not say whose rules hold. Ship it with millrace produce.`,
        );
    }
    return !this.run.isStopped;
  }

  private async shipFile(path: string, shipping: Shipping): Promise<void> {
    const { run } = this;
    const { moved, note } = shippingFiles(path);
    const hasLines = (path: string) => !!statOf(path)?.isFile();
    if (!this.plan.kafka) {
      for (const each of [moved, path].filter(hasLines))
        for await (const _ of shipping(each, readNote(note, versionAt(each)))) if (run.isStopped) return;
      return;
    }
    const unlock = await lock(path);
    if (!unlock) throw new Error(`Another --ship-rejects is shipping ${path}. Wait for it to end.`);
    try {
      // An earlier run may have been cut short.
      for (const isLeftOver of [true, false]) {
        if (!hasLines(isLeftOver ? moved : path) || run.isStopped) continue;
        if (!isLeftOver) renameSync(path, moved);
        let done = readNote(note, versionAt(moved));
        // The agent may have been in the middle of a write as the file was moved.
        for (let version = ''; version !== versionAt(moved); ) {
          version = versionAt(moved);
          for await (done of shipping(moved, done)) {
            const isSettled = await this.settle();
            keepOwner(moved, path);
            if (!isSettled) return;
            this.writeNote(note, `${done} ${version}`);
            if (run.isStopped) return;
          }
        }
        for (const each of [moved, note]) rmSync(each, { force: true });
      }
    } finally {
      unlock();
    }
  }

  /** Shipping the file is what frees a full disk, so it goes on without a note. */
  private writeNote(path: string, text: string): void {
    try {
      writeFileSync(path, text);
    } catch (error) {
      if (!this.lacksNotes)
        this.run.warn(
          `${path} cannot be written (${(error as Error).message}), so a stop now would repeat lines.`,
        );
      this.lacksNotes = true;
    }
  }

  /** Resolves to whether all that was submitted is in Kafka, or in a rejects file. */
  private async settle(): Promise<boolean> {
    let appendedInputs = 0;
    for (const { pipeline } of this.feeders) {
      await pipeline.after(() => appendedInputs++);
      await pipeline.committer.idle();
      await pipeline.badLines.rejects?.sync();
    }
    return appendedInputs === this.feeders.length && !this.run.hasFailed;
  }

  /** Counts in the file's lines. */
  private async *shipEntries(path: string, done: number, rejectsPath: string): AsyncGenerator<number> {
    const { run, plan } = this;
    const parts = new Map<string, Rejected[]>();
    const strays: string[] = [];
    const covers = plan.inputs.map((_, index) => coverageOf(plan.inputs, index, run));
    let [lines, bytes, lastUnparsed] = [0, 0, -1];
    // In UTF-8, `readline` of Node.js 24 would also end a line at U+2028 or U+2029, which JSON does not escape.
    const stream = createReadStream(path, 'latin1');
    for await (const stored of createInterface({ input: stream, crlfDelay: Infinity })) {
      const json = Buffer.from(stored, 'latin1').toString();
      if (lines > done && (bytes >= STEP_BYTES || run.isStopped)) {
        await this.keepStrays(strays.splice(0), rejectsPath);
        yield lines;
        bytes = 0;
      }
      const isDone = ++lines <= done;
      // An editor may have added a byte order mark, which `trim` removes.
      if (json.trim() === '') continue;
      if (!isDone) bytes += json.length;
      const entry = parseEntry(json.trim());
      if (!entry) lastUnparsed = lines;
      const input = entry ? inputOf(entry, plan.inputs, covers) : -1;
      if (!entry || input < 0) {
        if (!isDone) strays.push(`${json}\n`);
        continue;
      }
      // A line that was read again begins anew.
      const key = `${input}:${entry.offset}:${entry.file}`;
      const all = [...((entry.part && parts.get(key)) || []), entry];
      // A part that lacks those before it must not pass for a line, since no rule could see its beginning.
      if (all.length !== (entry.part ?? 0) + 1) {
        if (!isDone) strays.push(`${json}\n`);
        continue;
      }
      if (entry.more) parts.set(key, all);
      else parts.delete(key);
      if (entry.more || isDone) continue;
      await this.shipEntry(input, entry, Buffer.concat(all.map(({ bytes }) => bytes)));
    }
    for (const entry of lines > done ? [...parts.values()].flat() : [])
      strays.push(String(formatEntry(entry)));
    await this.keepStrays(strays, rejectsPath);
    // The agent may still be writing the last line, which must then be read again.
    yield lastUnparsed === lines ? lines - 1 : lines;
  }

  private async shipEntry(input: number, entry: Rejected, text: Buffer): Promise<void> {
    const reading = this.open(input, entry, once(text));
    const breaks = breaksAround(entry, text.length);
    if (breaks.length > 0)
      await this.feeders[input].pipeline.submit(reading, [{ kind: 'whole', parts: [text], breaks }]);
    else while (await this.feed(input, reading));
  }

  private async keepStrays(strays: string[], rejectsPath: string): Promise<void> {
    const { run, plan } = this;
    if (strays.length === 0) return;
    run.count(0, 'badLines', strays.length);
    run.warn(
      `${strays.length} of the lines in ${rejectsPath} are damaged or unfinished, or no one input has their "file" and "topic". They stay there.`,
    );
    if (plan.kafka) await appendDurably(rejectsPath, Buffer.from(strays.join('')), 'create');
  }

  /** Counts in bytes. */
  private async *shipLines(path: string, done: number, input: number): AsyncGenerator<number> {
    const file = this.plan.inputs[input].rejects as string;
    const reading = this.open(input, { file, offset: done, line: 1 }, chunksOf(path, done));
    const maxHeld = maxHeldBytes(this.plan.inputs[input].recipe.maxLineBytes);
    // An overlong record goes back to the rejects file in pieces, so a stop inside it would leave a part there.
    while (await this.feed(input, reading))
      if (!reading.isInsideLine && reading.heldBytes <= maxHeld) yield reading.cutOffset;
    yield reading.readOffset;
  }

  private open(
    input: number,
    { file, offset, line }: Pick<Rejected, 'file' | 'offset' | 'line'>,
    text: Blocks,
  ): Reading {
    return this.feeders[input].open(file, 0, () => text, undefined, {
      ...NO_PROGRESS,
      offset,
      lines: line - 1,
    });
  }

  /** Resolves to whether there is more. */
  private async feed(input: number, reading: Reading): Promise<boolean> {
    const feeder = this.feeders[input];
    const result = await feeder.feed(reading);
    if (result instanceof Error) throw result;
    if (result !== 'more') await feeder.end(reading);
    return result === 'more';
  }
}

async function* once(bytes: Buffer): Blocks {
  if (bytes.length > 0) yield bytes;
}

/** Each block is divided after its last line feed, so that there is a place to stop. */
async function* chunksOf(path: string, start: number): Blocks {
  for await (const block of createReadStream(path, { start, highWaterMark: STEP_BYTES })) {
    const cut = block.lastIndexOf(LF) + 1;
    if (cut > 0) yield block.subarray(0, cut);
    if (cut < block.length) yield block.subarray(cut);
  }
}
