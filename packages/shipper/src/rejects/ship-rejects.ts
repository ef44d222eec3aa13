import { createReadStream, renameSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { UsageError } from '@millrace/contract';
import { lock } from '@millrace/file-lock';
import { appendDurably } from '../checkpoint/durable-file';
import { journalPathOf } from '../checkpoint/journal-places';
import { NO_PROGRESS } from '../checkpoint/progress';
import { checkpointFiles } from '../checkpoint/read';
import { coverageOf } from '../fields/overlap';
import type { Feeder } from '../inputs/feeder';
import { statOf } from '../inputs/files/folder';
import type { InputPlan, Plan } from '../plan';
import type { Run } from '../run';
import type { Blocks } from '../text/blocks';
import { parseEntry, type Rejected } from './entry';

type Coverage = ReturnType<typeof coverageOf>;

/** The input that read the line. If the agent's file has changed since, the only one that could have. */
function inputOf({ topic, file, journal: read }: Rejected, inputs: InputPlan[], covers: Coverage[]): number {
  const readers = inputs.filter(({ journal }, index) =>
    journal ? file === 'journal' : covers[index](resolve(file)),
  );
  const same = readers.filter(
    (input) => input.topic === topic && (!input.journal || journalPathOf(input.journal) === read),
  );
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
      await this.shipFile(rejects, (path, start) => this.shipEntries(path, start, rejects));
    }
    for (const path of named) {
      const owners = inputs.filter(({ rejects }) => rejects && resolve(rejects) === path);
      if (owners.length === 1)
        await this.shipFile(path, (moved, start) => this.shipLines(moved, start, inputs.indexOf(owners[0])));
      else
        this.run.fail(
          `Several inputs share ${path}, and its lines do not say whose rules hold. Ship it with millrace produce.`,
        );
    }
    return !this.run.stopped.aborted;
  }

  private async shipFile(
    path: string,
    shipFrom: (path: string, start: number) => Promise<void>,
  ): Promise<void> {
    const moved = `${path}.shipping`;
    const hasLines = (path: string) => !!statOf(path)?.isFile();
    if (!this.plan.kafka) {
      for (const each of [moved, path].filter(hasLines)) await shipFrom(each, 0);
      return;
    }
    const unlock = await lock(path);
    if (!unlock) throw new Error(`Another --ship-rejects is shipping ${path}. Wait for it to end.`);
    try {
      // An earlier run may have been cut short.
      for (const isLeftOver of [true, false]) {
        if (!hasLines(isLeftOver ? moved : path) || this.run.stopped.aborted) continue;
        if (!isLeftOver) renameSync(path, moved);
        // The agent may have been in the middle of a write as the file was moved.
        for (let start = 0; start < Number(statOf(moved)?.size); ) {
          const end = Number(statOf(moved)?.size);
          await shipFrom(moved, start);
          start = end;
          await this.settle();
        }
        if (!this.run.stopped.aborted) rmSync(moved);
      }
    } finally {
      unlock();
    }
  }

  private async settle(): Promise<void> {
    for (const { pipeline } of this.feeders) {
      await pipeline.drained();
      await pipeline.committer.idle();
      await pipeline.badLines.rejects?.sync();
    }
  }

  private async shipEntries(path: string, start: number, rejectsPath: string): Promise<void> {
    const { run, plan } = this;
    const parts = new Map<string, Uint8Array[]>();
    const strays: string[] = [];
    const covers = plan.inputs.map((_, index) => coverageOf(plan.inputs, index, run));
    for await (const json of createInterface({
      input: createReadStream(path, { start }),
      crlfDelay: Infinity,
    })) {
      if (run.stopped.aborted) return;
      // An editor may have added a byte order mark, which `trim` removes.
      if (json.trim() === '') continue;
      const entry = parseEntry(json.trim());
      const input = entry ? inputOf(entry, plan.inputs, covers) : -1;
      if (!entry || input < 0) {
        strays.push(`${json}\n`);
        continue;
      }
      // A line whose last part is missing was never passed, and is still in its log.
      const key = `${input}:${entry.offset}:${entry.file}`;
      const whole = [...((entry.part && parts.get(key)) || []), entry.bytes];
      if (entry.more) parts.set(key, whole);
      else {
        parts.delete(key);
        await this.shipText(input, entry, once(Buffer.concat(whole)));
      }
    }
    if (strays.length === 0) return;
    run.count(0, 'badLines', strays.length);
    run.warn(
      `${strays.length} of the lines in ${rejectsPath} are damaged, or fit no one input. They stay there.`,
    );
    if (plan.kafka) await appendDurably(rejectsPath, Buffer.from(strays.join('')), 'create');
  }

  private async shipLines(path: string, start: number, input: number): Promise<void> {
    const file = this.plan.inputs[input].rejects as string;
    await this.shipText(input, { file, offset: start, line: 1 }, chunksOf(path, start));
  }

  private async shipText(
    input: number,
    { file, offset, line }: Pick<Rejected, 'file' | 'offset' | 'line'>,
    text: Blocks,
  ): Promise<void> {
    const feeder = this.feeders[input];
    const reading = feeder.open(file, 0, () => text, undefined, { ...NO_PROGRESS, offset, lines: line - 1 });
    let result = await feeder.feed(reading);
    while (result === 'more') result = await feeder.feed(reading);
    if (result instanceof Error) throw result;
    await feeder.end(reading);
  }
}

async function* once(bytes: Buffer): Blocks {
  if (bytes.length > 0) yield bytes;
}

async function* chunksOf(path: string, start: number): Blocks {
  yield* createReadStream(path, { start });
}
