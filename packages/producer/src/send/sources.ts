import { isInt32Array, isUint8Array } from 'node:util/types';
import { refusal } from '@millrace/contract';
import { bodyEncoder, Copy, MAX_RUN, type SliceRun, viewOf } from '@millrace/shared-memory';
import { isWhole, show } from '../options/rules';
import type { Slices } from '../types';
import { type AnyMessage, invalid } from './fields';
import { type PendingSend, pending } from './pending';
import type { TopicSender } from './topic-sender';

/** A slice takes about a quarter of a message's time under the lock. */
const MAX_SLICE_RUN = 4 * MAX_RUN;
const MAX_LENGTH_BYTES = 5;

/** The records of one call that appends many. They are those from `from` up to `end`. */
export interface RecordSource {
  readonly from: number;
  readonly end: number;
  /** Reads onto the stack of pending records. Unless `isAlone`, the result may stand for later records too. */
  read(sender: TopicSender, index: number, isAlone: boolean): PendingSend;
}

function checkIndex(name: string, index: number, least: number, most: number): number {
  if (isWhole(index, least, most)) return index;
  throw refusal(
    'INVALID_OPTION',
    `${name} must be an index from ${least} to ${most}, but is ${show(index)}.`,
  );
}

export class MessageSource implements RecordSource {
  readonly from: number;
  readonly end: number;

  constructor(
    private readonly messages: readonly AnyMessage[],
    from = 0,
  ) {
    if (!Array.isArray(messages))
      throw invalid(`tryAppendMany takes an array of messages, but got ${show(messages)}.`);
    this.end = messages.length;
    this.from = checkIndex('from', from, 0, this.end);
  }

  read(sender: TopicSender, index: number): PendingSend {
    return sender.read(this.messages[index], index);
  }
}

export class SliceSource implements RecordSource {
  readonly from: number;
  readonly end: number;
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
    this.from = checkIndex('from', from, 0, this.end);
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
  read(sender: TopicSender, index: number, isAlone: boolean): PendingSend {
    const { serializer } = sender;
    const run = this.#run;
    if (!isAlone && !serializer.runsUserCode) {
      const below = pending.top;
      const record = sender.read(this.#message, index);
      const maxValueBytes = serializer.maxBodyBytes - record.bodyBytes - MAX_LENGTH_BYTES;
      run.from = index;
      run.count = record.long === null ? this.#countSound(index, MAX_SLICE_RUN, maxValueBytes) : 0;
      if (run.count > 0) {
        bodyEncoder.attachSlices(record, this.#source, run);
        return record;
      }
      pending.top = below;
    }
    return sender.read({ ...this.#message, value: this.#valueAt(index) }, index);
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
