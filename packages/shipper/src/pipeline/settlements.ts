import type { Producer } from 'millrace';
import { ACKNOWLEDGED, type ChunkResult, type Settlement, unsettled } from './task';

interface Awaited {
  resolve(settlement: Settlement): void;
  /** Known once the chunk is appended. */
  threadId?: number;
}

/** Brings each chunk's settlement to the main thread, also if the thread that appended it has ended. */
export class Settlements {
  private readonly awaited: Map<number, Awaited>[] = [];
  private failedRecords = 0;
  /** For each thread that has ended, what became of its records. */
  private readonly ended = new Map<number, Promise<Settlement>>();
  /** A chunk may have been begun by a thread that has ended, so none settles before that thread's records have. */
  private recovery?: Promise<Settlement>;

  constructor(
    /** Absent if receipts decide nothing that a transaction's commit does not. */
    private readonly producer: Pick<Producer, 'flush' | 'stats'> | undefined,
  ) {}

  /** Call before the chunk is run. */
  expect(input: number, sequence: number): Promise<Settlement> {
    this.awaited[input] ??= new Map();
    return new Promise((resolve) => this.awaited[input].set(sequence, { resolve }));
  }

  /** Call with the chunk's result, or with none if its thread died. */
  appended(input: number, sequence: number, result: ChunkResult | undefined): void {
    const awaited = this.awaited[input]?.get(sequence);
    if (!awaited) return;
    awaited.threadId = result?.threadId;
    if (awaited.threadId === undefined) this.settle(input, sequence, ACKNOWLEDGED);
    else
      void this.ended.get(awaited.threadId)?.then((settlement) => this.settle(input, sequence, settlement));
  }

  settle(input: number, sequence: number, settlement: Settlement): void {
    const awaited = this.awaited[input].get(sequence);
    this.awaited[input].delete(sequence);
    this.failedRecords += settlement.failedRecords;
    if (!this.recovery) awaited?.resolve(settlement);
    else void this.recovery.then((lost) => awaited?.resolve(lost.failure ? lost : settlement));
  }

  /** The thread's receipts have gone with it, so its records are waited for and counted instead. */
  threadEnded(threadId: number, outcome = this.recover()): void {
    this.ended.set(threadId, outcome);
    this.recovery = outcome;
    void outcome.then((settlement) => {
      if (this.recovery === outcome && !settlement.failure) this.recovery = undefined;
      this.awaited.forEach((chunks, input) => {
        for (const [sequence, awaited] of chunks)
          if (awaited.threadId === threadId) this.settle(input, sequence, settlement);
      });
    });
  }

  private async recover(): Promise<Settlement> {
    const { producer } = this;
    if (!producer) return ACKNOWLEDGED;
    await producer.flush().catch(() => {});
    const { records, lastError, state } = producer.stats();
    if (state === 'running' && records.failed + records.unknown <= this.failedRecords) return ACKNOWLEDGED;
    return unsettled(`Records failed whose thread has ended. ${lastError?.message ?? ''}`.trim());
  }
}
