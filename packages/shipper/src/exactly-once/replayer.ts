import type { Rejects } from '../append/rejects';
import type { Workers } from '../pipeline/pool';
import type { Cause, Chunk, ChunkResult, ChunkTransaction } from '../pipeline/task';
import type { Recipe } from '../recipe';
import type { Run } from '../run';

export type KeptChunk = Pick<Chunk, 'text' | 'origin' | 'fileIndex' | 'offset' | 'partitionCount'>;

/** The part of a chunk that its file's place has passed. */
interface Entry {
  chunk: KeptChunk;
  linesBefore: number;
  /** Those that have been reported. */
  badLines: Set<number>;
  result: ChunkResult;
}

interface Parts {
  recipe: Recipe;
  run: Run;
  workers: Workers;
  rejects: Rejects | undefined;
  nextSequence(): number;
}

/** One input's chunks in the open transaction, which it can append again. */
export class Replayer {
  private entries: Entry[] = [];

  constructor(private readonly parts: Parts) {}

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  get records(): number {
    return this.entries.reduce((sum, { result }) => sum + result.records, 0);
  }

  get refusal(): Cause | undefined {
    return this.entries.find(({ result }) => result.refusal)?.result.refusal;
  }

  add(chunk: KeptChunk, linesBefore: number, result: ChunkResult): void {
    this.entries.push({
      chunk,
      linesBefore,
      result,
      badLines: new Set(result.badLines.map(({ line }) => line)),
    });
  }

  clear(): void {
    this.entries = [];
  }

  /** No other chunk is out meanwhile, so the turns can begin anew, also after a bad line has ended them. */
  async replay(transaction: ChunkTransaction): Promise<void> {
    const { workers, nextSequence } = this.parts;
    const { sequencer } = workers;
    const wasClosed = sequencer.isClosed;
    const out: Promise<void>[] = [];
    let failure: Error | undefined;
    for (const [index, entry] of this.entries.entries()) {
      const { chunk, badLines, linesBefore } = entry;
      const sequence = nextSequence();
      if (index === 0) sequencer.reopen(sequence);
      if (out.length >= workers.capacity) await out.shift();
      const again = { ...chunk, sequence, transaction, badLines, linesBefore: Float64Array.of(linesBefore) };
      const done = workers.run(again).then((result) => this.takeUp(entry, result));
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

  /** A transform need not give the same answer twice. Throws if a line that the place has passed now stops the run. */
  private takeUp(entry: Entry, result: ChunkResult): void {
    const { recipe, run, rejects } = this.parts;
    const { chunk, badLines, linesBefore, result: earlier } = entry;
    for (const { line, original, cause } of result.badLines) {
      if (badLines.has(line)) continue;
      const message = `${chunk.origin.file}:${linesBefore + line + 1}: ${cause}`;
      run.totals.badLines++;
      if (!recipe.skipBadLines) throw new Error(message);
      badLines.add(line);
      rejects?.write(original);
      run.warn(message);
    }
    if (result.doneBytes < chunk.text.length) throw new Error(result.failure ?? 'The run was cut short.');
    for (const name of ['records', 'droppedLines', 'missingKeys'] as const)
      run.totals[name] += result[name] - earlier[name];
    entry.result = result;
  }
}
