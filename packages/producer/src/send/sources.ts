import { isInt32Array, isUint8Array } from 'node:util/types';
import { refusal } from '@millrace/contract';
import { bodyEncoder, Copy, MAX_RUN, type SliceRun, viewOf } from '@millrace/shared-memory';
import { isWhole, show } from '../options/rules';
import type { Slices } from '../types';
import { type AnyMessage, invalid } from './fields';
import type { PendingSend } from './pending';
import type { RecordSerializer } from './record-serializer';

/** A slice takes about a quarter of a message's time under the lock. */
const MAX_SLICE_RUN = 4 * MAX_RUN;
const MAX_LENGTH_BYTES = 5;

/** The records of one call that appends many. Those from `next` up to `end` are still to be taken. */
export interface RecordSource {
  next: number;
  end: number;
  read(serializer: RecordSerializer, record: PendingSend, index: number): void;
}

function checkIndex(name: string, index: number, least: number, most: number): number {
  if (isWhole(index, least, most)) return index;
  throw refusal(
    'INVALID_OPTION',
    `${name} must be an index from ${least} to ${most}, but is ${show(index)}.`,
  );
}

export class MessageSource implements RecordSource {
  next: number;
  end: number;

  constructor(
    private readonly messages: readonly AnyMessage[],
    from = 0,
  ) {
    if (!Array.isArray(messages))
      throw invalid(`tryAppendMany takes an array of messages, but got ${show(messages)}.`);
    this.end = messages.length;
    this.next = checkIndex('from', from, 0, this.end);
  }

  read(serializer: RecordSerializer, record: PendingSend, index: number): void {
    serializer.read(record, this.messages[index]);
  }
}

export class SliceSource implements RecordSource {
  next: number;
  end: number;
  readonly #source: Uint8Array;
  readonly #run: SliceRun;
  /** This has the fields that all the records share. */
  readonly #message: AnyMessage;

  constructor(slices: Slices, from = 0, to?: number) {
    const { source, starts, ends, headers, partition, timestamp } = slices ?? {};
    if (
      !isUint8Array(source) ||
      !isInt32Array(starts) ||
      !isInt32Array(ends) ||
      starts.length !== ends.length
    ) {
      throw invalid(
        'tryAppendSlices takes { source, starts, ends }: a Uint8Array, and two Int32Arrays of one length.',
      );
    }
    this.end = checkIndex('to', to ?? starts.length, 0, starts.length);
    this.next = checkIndex('from', from, 0, this.end);
    this.#source = source;
    this.#run = {
      view: viewOf(source),
      overreadsFrom: source.length - Copy.strideBytes,
      starts,
      ends,
      from: 0,
      count: 0,
    };
    this.#message = { value: null, headers, partition, timestamp };
  }

  /** Unless the user's code must see each value, one pending record stands for a whole run of slices. */
  read(serializer: RecordSerializer, record: PendingSend, index: number): void {
    const run = this.#run;
    if (!serializer.runsUserCode) {
      serializer.read(record, this.#message);
      const maxValueBytes = serializer.maxBodyBytes - record.bodyBytes - MAX_LENGTH_BYTES;
      run.from = index;
      run.count = record.long === null ? this.#countSound(index, MAX_SLICE_RUN, maxValueBytes) : 0;
    }
    if (run.count > 0) bodyEncoder.attachSlices(record, this.#source, run);
    else serializer.read(record, { ...this.#message, value: this.#valueAt(index) });
  }

  /** Counts the slices from `from` on that lie within the source and are surely not too large. */
  #countSound(from: number, most: number, maxValueBytes: number): number {
    const { starts, ends } = this.#run;
    const { length } = this.#source;
    const to = Math.min(this.end, from + most);
    let index = from;
    for (; index < to; index++) {
      const bytes = ends[index] - starts[index];
      if (starts[index] < 0 || bytes < 0 || bytes > maxValueBytes || ends[index] > length) break;
    }
    return index - from;
  }

  #valueAt(index: number): Uint8Array {
    const { starts, ends } = this.#run;
    if (this.#countSound(index, 1, Infinity) > 0) return this.#source.subarray(starts[index], ends[index]);
    throw invalid(
      `Slice ${index}, from ${starts[index]} to ${ends[index]}, is not within its source of ${this.#source.length} bytes.`,
    );
  }
}
