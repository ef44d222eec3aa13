import type { FailedRecord, ProducerError } from 'millrace';
import type { InputPlan } from '../plan';
import type { Run } from '../run';
import type { RejectsFiles } from './rejects';

/** Other refusals, such as that of a keyless record by a compacted topic, would discard every line of an input. */
export const isFaultOfRecord = ({ code, kafkaError, written }: ProducerError) =>
  written === 'no' && (code === 'RECORD_TOO_LARGE' || kafkaError === 'INVALID_TIMESTAMP');

/**
 * Makes bad lines of the records that a broker refuses for their size or time. Otherwise the checkpoint could never
 * pass one, and a follower would end at the same line after every restart.
 */
export class Refusals {
  private skipped = 0;
  /** The first failure that cannot be skipped. */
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
      if (!isFaultOfRecord(error) || records.length === 0) throw error;
      for (const record of records) this.skip(record, error);
    } catch (failure) {
      this.failure ??= failure as Error;
    }
    for (const wake of this.waiters.splice(0)) wake();
  };

  /** Resolves once this many records have been skipped, and rejects if one cannot be. */
  async account(failedRecords: number): Promise<void> {
    while (!this.failure && this.skipped < failedRecords)
      await new Promise<void>((resolve) => this.waiters.push(resolve));
    if (this.failure) throw this.failure;
  }

  /** A record does not say which input made it, so all that could have must skip bad lines. */
  private skip({ topic, value }: FailedRecord, error: ProducerError): void {
    const makers = [
      ...this.inputs.filter((input) => input.topic === topic),
      ...this.inputs.filter(({ recipe }) => recipe.transform),
    ];
    if (!makers.every(({ recipe }) => recipe.skipBadLines)) throw error;
    const path = makers.find(({ rejects }) => rejects)?.rejects;
    if (path && value) this.rejects.open(path).write(Buffer.concat([value, Buffer.from('\n')]));
    this.run.totals.badLines++;
    this.run.warn(`A record is skipped as a bad line. ${error.message}`);
    this.skipped++;
  }
}
