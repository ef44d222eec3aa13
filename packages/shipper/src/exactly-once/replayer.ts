import { isTimeRefused } from '../append/receipt';
import { byLine } from '../commit/refused-lines';
import type { InputParts, Sent } from '../commit/sent';
import { type BadLine, type Cause, type ChunkTransaction, locationOf } from '../pipeline/task';
import type { Run } from '../run';

/** A chunk, and those of its spans that have been reported as bad. */
interface Entry {
  sent: Sent;
  skipped: Set<number>;
}

/** One input's chunks in the open transaction, which it can append again. */
export class Replayer {
  private entries: Entry[] = [];

  constructor(
    private readonly owner: InputParts,
    private readonly run: Run,
  ) {}

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  get records(): number {
    return this.entries.reduce((sum, { sent }) => sum + sent.result.records, 0);
  }

  get refusal(): Cause | undefined {
    return this.entries.find(({ sent }) => sent.result.refusal)?.sent.result.refusal;
  }

  add(sent: Sent): void {
    this.entries.push({ sent, skipped: new Set(sent.result.badLines.map(({ index }) => index)) });
  }

  /** Throws if a refused line ends the run. */
  async mendRefusals(attempt: number): Promise<boolean> {
    const { recipe, timeLimits } = this.owner;
    let isMended = false;
    for (const entry of this.entries) {
      const { refusals } = await entry.sent.settled;
      const late = recipe.keepsLines ? refusals.filter(isTimeRefused) : [];
      // In a transaction a batch is split only for its size, so no other refusal proves a line bad.
      const bad = byLine(refusals.filter(({ error }) => error.code === 'RECORD_TOO_LARGE'));
      timeLimits.learn(late, entry.sent.source.name, attempt);
      this.skip(entry, bad);
      isMended ||= late.length + bad.length > 0;
    }
    return isMended;
  }

  clear(): void {
    this.entries = [];
  }

  /** No other chunk is out meanwhile, so the turns can begin anew, also after a bad line has ended them. */
  async replay(transaction: ChunkTransaction): Promise<void> {
    const { owner } = this;
    const { workers } = owner;
    const { sequencer } = workers;
    const wasClosed = sequencer.isClosed;
    const out: Promise<void>[] = [];
    let failure: Error | undefined;
    for (const [index, entry] of this.entries.entries()) {
      const { linesBefore, text } = entry.sent;
      const sequence = owner.nextSequence();
      if (index === 0) sequencer.reopen(sequence);
      if (out.length >= workers.capacity) await out.shift();
      const { appended, settled } = workers.run({
        ...locationOf(entry.sent),
        ...{ input: owner.index, sequence, transaction },
        text: text as Uint8Array,
        cells: Float64Array.of(linesBefore, 0),
        skipped: entry.skipped,
        timeRanges: owner.timeLimits.current(),
      });
      const done = appended.then((result) => this.takeUp(entry, { ...entry.sent, result, settled }));
      out.push(
        done.catch((error) => {
          failure ??= error;
          sequencer.close();
        }),
      );
    }
    await Promise.all(out);
    if (wasClosed) sequencer.close();
    if (failure) throw failure;
  }

  /** A transform need not give the same answer twice. Throws if a line that the position has passed now stops the run. */
  private takeUp(entry: Entry, again: Sent): void {
    const { result, text = [] } = again;
    this.skip(entry, result.badLines);
    if (result.doneBytes < text.length) throw new Error(result.failure ?? 'The run was cut short.');
    for (const name of ['records', 'droppedLines', 'missingKeys'] as const)
      this.run.count(this.owner.index, name, result[name] - entry.sent.result[name]);
    entry.sent = again;
  }

  private skip({ sent, skipped }: Entry, lines: BadLine[]): void {
    const fatal = this.owner.badLines.report(
      sent,
      this.owner.recipe.skipBadLines ? lines : lines.slice(0, 1),
    );
    if (fatal) throw new Error(fatal);
    for (const { index } of lines) skipped.add(index);
  }
}
