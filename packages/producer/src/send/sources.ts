import { isUint8Array } from 'node:util/types';
import { refusal } from '@millrace/contract';
import { type Slice, viewOf } from '@millrace/shared-memory';
import { isWhole, show } from '../options/rules';
import type { Slices } from '../types';
import { type AnyMessage, invalid } from './fields';
import type { PendingSend } from './pending';
import type { RecordSerializer } from './record-serializer';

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
    serializer.read(record, this.messages[index], null);
  }
}

export class SliceSource implements RecordSource {
  next: number;
  end: number;
  readonly #starts: Int32Array;
  readonly #ends: Int32Array;
  readonly #slice: Slice;
  /** This has the fields that all the records share. */
  readonly #message: AnyMessage;

  constructor(slices: Slices, from = 0, to?: number) {
    const { source, starts, ends, headers, partition, timestamp } = slices ?? {};
    if (!isUint8Array(source) || starts?.length === undefined || starts.length !== ends?.length) {
      throw invalid(
        'tryAppendSlices takes { source, starts, ends }: a Uint8Array, and two Int32Arrays of one length.',
      );
    }
    this.end = checkIndex('to', to ?? starts.length, 0, starts.length);
    this.next = checkIndex('from', from, 0, this.end);
    this.#starts = starts;
    this.#ends = ends;
    this.#slice = { source, view: viewOf(source), start: 0, end: 0 };
    this.#message = { value: null, headers, partition, timestamp };
  }

  read(serializer: RecordSerializer, record: PendingSend, index: number): void {
    const slice = this.#slice;
    const start = this.#starts[index] | 0;
    const end = this.#ends[index] | 0;
    if (start < 0 || end < start || end > slice.source.length) throw this.#outside(index);
    slice.start = start;
    slice.end = end;
    if (!serializer.runsUserCode) serializer.read(record, this.#message, slice);
    else serializer.read(record, { ...this.#message, value: slice.source.subarray(start, end) }, null);
  }

  #outside(index: number): Error {
    return invalid(
      `Slice ${index}, from ${this.#starts[index]} to ${this.#ends[index]}, is not within its source of ${this.#slice.source.length} bytes.`,
    );
  }
}
