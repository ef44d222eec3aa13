import type { Failure } from '@millrace/contract';
import type { Crc32c } from '@millrace/protocol';
import { Area, type Arena, Deque, Gauge, LATENCY_SAMPLES, Mark, Slot } from '@millrace/shared-memory';
import type { Compressor } from '../io/compressor';
import type { Ledger } from './incomplete-batches';
import { type BatchPayload, contentOf, type PayloadServices } from './payload';
import type { ThreadLink, Threads } from './threads';

function addTo(groups: Map<number, number[]>, writer: number, item: number): void {
  if (!groups.get(writer)?.push(item)) groups.set(writer, [item]);
}

/** Gives each record its one outcome: to the thread that awaits it, to `onError`, and to the counters. */
export class Outcomes implements PayloadServices {
  promiseFreeFailures = 0;
  lastPromiseFreeFailure: Failure | null = null;
  lastFailure: Failure | null = null;

  constructor(
    private readonly arena: Arena,
    private readonly ledger: Ledger,
    private readonly threads: Threads,
    readonly crc: Crc32c,
    readonly compressor: Compressor,
    private readonly onFailure: (failure: Failure) => void,
  ) {}

  onBegun(payload: BatchPayload): void {
    payload.lease.unsettled++;
    this.#count(payload, 1);
  }

  onDivided(payload: BatchPayload): void {
    this.#count(payload, -1);
    this.ledger.settle(payload.lease, null);
  }

  onDelivered(payload: BatchPayload, baseOffset: number | null, appendTimeMs: number): void {
    const { arena } = this;
    const marks = payload.marks();
    const partition = payload.destination.partition as number;
    let link: ThreadLink | undefined;
    for (let at = 0; at < marks.length; at += Mark.size) {
      if (marks[at + Mark.ticket] === 0) continue;
      if (link?.writer !== marks[at + Mark.writer]) link = this.threads.of(marks[at + Mark.writer]);
      link?.addReceipt(
        Math.abs(marks[at + Mark.ticket]),
        partition,
        baseOffset === null ? -1 : baseOffset + marks[at + Mark.record],
        appendTimeMs,
      );
    }
    const sample = arena.gauge(Gauge.batches) % LATENCY_SAMPLES;
    arena.floats[Area.latencies / 2 + sample] = performance.now() - payload.createdAtMs;
    arena.addToGauge(Gauge.batches, 1);
    arena.addToGauge(Gauge.batchBytes, payload.byteLength);
    arena.addToGauge(Gauge.delivered, payload.recordCount);
    this.#count(payload, -1);
    this.ledger.settle(payload.lease, null);
  }

  onFailed(payload: BatchPayload, failure: Failure): void {
    const tickets = new Map<number, number[]>();
    const promiseFree = new Map<number, number[]>();
    for (const [record, mark] of payload.authors().entries()) {
      const ticket = mark[Mark.ticket];
      const writer = mark[Mark.writer];
      if (ticket !== 0) addTo(tickets, writer, Math.abs(ticket));
      // A promise that died with its thread tells nobody.
      if (ticket <= 0 || !this.threads.of(writer)) addTo(promiseFree, writer, record);
    }
    this.arena.addToGauge(failure.written === 'no' ? Gauge.failed : Gauge.unknown, payload.recordCount);
    this.#count(payload, -1);
    this.lastFailure = failure;
    this.onFailure(failure);
    for (const [writer, owned] of tickets)
      this.threads.of(writer)?.post({ kind: 'failed', tickets: owned, failure });
    if (promiseFree.size === 0) this.ledger.settle(payload.lease, failure);
    else this.#report(payload, promiseFree, failure);
  }

  #report(payload: BatchPayload, byWriter: Map<number, number[]>, failure: Failure): void {
    const { topic, partition } = payload.destination;
    payload.read((all, batchTimestamp) => {
      for (const [writer, indexes] of byWriter) {
        const { chunks, baseTimestamp } = contentOf(
          indexes.map((index) => all[index]),
          batchTimestamp,
        );
        const author = this.threads.of(writer);
        const reader = author?.read(Slot.hasOnError) ? author : this.threads.creator;
        // A copy of exactly its size: a message would carry the whole of a pooled buffer.
        reader.report({
          kind: 'report',
          failure,
          topic,
          partition,
          records: new Uint8Array(chunks[0]),
          baseTimestamp,
          count: indexes.length,
        });
        this.promiseFreeFailures += indexes.length;
      }
      this.lastPromiseFreeFailure = failure;
      this.ledger.settle(payload.lease, failure);
    });
  }

  #count({ destination, recordCount }: BatchPayload, sign: 1 | -1): void {
    this.arena.words[destination.deque + Deque.backlog] += sign;
    this.arena.addToGauge(Gauge.heldRecords, sign * recordCount);
  }
}
