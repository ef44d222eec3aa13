import type { FailedRecord, ProducerError } from 'millrace';
import type { InputPlan } from '../plan';
import type { Run } from '../run';
import type { RejectsFiles } from './rejects';

/** Other refusals, such as that of a keyless record by a compacted topic, would discard every line of an input. */
export const isFaultOfRecord = ({ code, kafkaError, written }: ProducerError) =>
  written === 'no' && (code === 'RECORD_TOO_LARGE' || kafkaError === 'INVALID_TIMESTAMP');

/** A final refusal of records, which concerns only the inputs that wrote to their topic. */
export class TopicRefusal extends Error {
  readonly atMs = performance.now();
}

/**
 * Makes bad lines of the records that a broker refuses for their size or time. Otherwise the checkpoint could never
 * pass one, and a follower would end at the same line after every restart. Any other refusal is kept for its topic.
 */
export class Refusals {
  /** How many failed records have been skipped, or put down to their topic. */
  private accounted = 0;
  /** The latest refusal that could not be skipped. */
  readonly byTopic = new Map<string, TopicRefusal>();
  /** The first failure that concerns the whole run. */
  private failure?: Error;
  private readonly waiters: (() => void)[] = [];

  constructor(
    private readonly inputs: InputPlan[],
    private readonly rejects: RejectsFiles,
    private readonly run: Run,
  ) {}

  /** The producer's `onError`. It gets no records if it has had to drop them. */
  readonly take = (error: ProducerError, records: FailedRecord[]): void => {
    try {
      if (records.length === 0) throw error;
      const [{ topic }] = records;
      const makers = this.makersOf(topic);
      if (isFaultOfRecord(error) && makers.every(({ recipe }) => recipe.skipBadLines))
        for (const record of records) this.skip(record, makers, error);
      else if (this.inputs.length > 1) this.byTopic.set(topic, new TopicRefusal(error.message));
      else throw error;
      this.accounted += records.length;
    } catch (failure) {
      this.failure ??= failure as Error;
    }
    for (const wake of this.waiters.splice(0)) wake();
  };

  /** Resolves once this many records are accounted for, and rejects if one cannot be. */
  async account(failedRecords: number): Promise<void> {
    while (!this.failure && this.accounted < failedRecords)
      await new Promise<void>((resolve) => this.waiters.push(resolve));
    if (this.failure) throw this.failure;
  }

  /** A record does not say which input made it, so all that could have must skip bad lines. */
  private makersOf(topic: string): InputPlan[] {
    return [
      ...this.inputs.filter((input) => input.topic === topic),
      ...this.inputs.filter(({ recipe }) => recipe.transform),
    ];
  }

  private skip({ value }: FailedRecord, makers: InputPlan[], error: ProducerError): void {
    const path = makers.find(({ rejects }) => rejects)?.rejects;
    if (path && value) this.rejects.open(path).write(Buffer.concat([value, Buffer.from('\n')]));
    this.run.totals.badLines++;
    this.run.warn(`A record is skipped as a bad line. ${error.message}`);
  }
}
