import { accessSync, closeSync, constants, openSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { UsageError } from '@millrace/contract';
import { journalPathOf } from '../checkpoint/journal-positions';
import { checkpointFiles } from '../checkpoint/read';
import { edgesOf, type LineBreak } from '../format/line-breaks';
import { statOf } from '../inputs/files/folder';
import type { Source } from '../pipeline/source';
import type { BadLine } from '../pipeline/task';
import type { InputPlan, Plan } from '../plan';
import type { Run } from '../run';
import type { Rejected } from './entry';
import { RejectsFile } from './rejects-file';

const MAX_REJECTS_BYTES = 64_000_000;

/** Where in its source a chunk begins. */
export interface ChunkStart {
  source: Source;
  offset: number;
  linesBefore: number;
  breaks?: LineBreak[] | undefined;
}

/** The rejects file of each input that has one. Inputs with the same path share it. Throws if one cannot be opened. */
export function openRejects(plan: Plan, run: Run): (RejectsFile | undefined)[] {
  const { checkpoint, kafka, follow: retries, shipsRejects, maxRejectsBytes = MAX_REJECTS_BYTES } = plan;
  const hasSecrets = plan.inputs.some(
    ({ recipe: { rules } }) => rules?.redact.length || rules?.remove.length,
  );
  const files = new Map<string, RejectsFile>();
  return plan.inputs.map(({ rejects, recipe }) => {
    const isKept = recipe.keepsLines || shipsRejects;
    const path = rejects ?? (isKept && checkpoint && kafka ? checkpointFiles(checkpoint).rejects : undefined);
    if (path === undefined || plan.savesNothing) return undefined;
    const maxBytes = rejects || shipsRejects ? Infinity : maxRejectsBytes;
    // No rule has been applied to a rejected line, so it may hold what the user redacts.
    const mode = !rejects || hasSecrets ? 0o600 : 0o666;
    const file =
      files.get(resolve(path)) ??
      new RejectsFile({ path, form: rejects ? 'lines' : 'entries', mode, maxBytes, retries }, run);
    files.set(resolve(path), file);
    return file;
  });
}

/** Throws if a bad line could not be kept, but makes no file. */
export function checkRejects({ inputs, checkpoint, kafka }: Plan): void {
  const byDefault = checkpoint && kafka ? checkpointFiles(checkpoint).rejects : undefined;
  for (const { rejects = byDefault } of inputs) {
    try {
      if (rejects && statOf(rejects)) closeSync(openSync(rejects, constants.O_WRONLY | constants.O_NONBLOCK));
      else if (rejects) accessSync(`${dirname(rejects)}/.`, constants.W_OK);
    } catch (error) {
      throw new UsageError(`The rejects file ${rejects} cannot be opened: ${(error as Error).message}`);
    }
  }
}

/** Counts, names and keeps one input's bad lines. */
export class BadLines {
  /** Set if lines must be kept and there is no file for that. Each then waits in its own. */
  private readonly hasNoPlace: boolean;
  private offenders = new WeakSet<Source>();

  constructor(
    private readonly index: number,
    private readonly input: InputPlan,
    isDryRun: boolean,
    readonly rejects: RejectsFile | undefined,
    private readonly run: Run,
  ) {
    this.hasNoPlace = input.recipe.keepsLines && !rejects && !isDryRun;
  }

  /** Whether a source should wait at its next bad line. */
  get isFull(): boolean {
    return this.input.recipe.skipBadLines && (this.rejects?.isFull ?? this.hasNoPlace);
  }

  /** Returns the message of a line that ends the run. Throws if a line cannot be kept. */
  report({ source, offset, linesBefore, breaks }: ChunkStart, lines: readonly BadLine[]): string | undefined {
    const { run, index } = this;
    if (lines.length === 0) return undefined;
    const found = lines.map(({ line, start, end, cause, original }) => {
      const edges = breaks && edgesOf(breaks, start, end);
      return {
        offset: offset + start,
        line: linesBefore + line + 1,
        cause,
        bytes: original as Uint8Array,
        ...edges,
      };
    });
    this.keep(
      source,
      found.filter(({ bytes }) => bytes),
    );
    for (const { line, cause } of found) {
      const message = `${source.name}:${line}: ${cause}`;
      run.count(index, 'badLines');
      if (!this.input.recipe.skipBadLines) return message;
      run.warn(message, `bad lines of input ${index}`);
    }
    if (this.isFull && source.wait) source.wait(this.room(source), false);
    return undefined;
  }

  keep(source: Source, lines: Omit<Rejected, 'topic' | 'file'>[]): void {
    const { topic = '' } = this.input;
    if (lines.length === 0 || !this.rejects) return;
    if (!this.rejects.hasUnwritten) this.offenders = new WeakSet();
    const journal = this.input.journal && journalPathOf(this.input.journal);
    this.rejects.add(lines.map((line) => ({ topic, file: source.name, journal, ...line })));
    this.offenders.add(source);
  }

  /** Whether the source may have a bad line that is in no file yet. */
  hasUnwrittenOf(source: Source): boolean {
    return !!this.rejects?.hasUnwritten && this.offenders.has(source);
  }

  room({ name }: Source): Promise<void> {
    if (this.rejects) return this.rejects.room(name);
    const problem = `${name} waits at a bad line. Add "checkpoint" or "rejects" to keep such lines, or "on-error: skip" to drop them.`;
    this.run.problems.set(this, problem);
    this.run.warn(problem);
    return new Promise(() => {});
  }
}
