import { CREATOR, failure, type ThreadMessage } from '@millrace/contract';
import { Gauge, MAX_THREADS, type SenderArena } from '@millrace/shared-memory';
import { DIED_WHILE_WAITING, IDLE_WHILE_WAITING, Reports } from './reports';
import type { Port } from './surroundings';
import { ThreadLink } from './thread-link';

export interface ThreadEvents {
  onJoin(link: ThreadLink): void;
  onMessage(link: ThreadLink, message: ThreadMessage): void;
  /** The port closes only when its thread can run no further instruction. Call `remove` after recovery. */
  onDeath(link: ThreadLink): void;
}

/** The threads that are attached to the producer. */
export class Threads {
  readonly creator: ThreadLink;
  readonly reports: Reports;
  readonly #byWriter = new Map<number, ThreadLink>();
  readonly #bySlot: (ThreadLink | undefined)[] = [];
  #lastWriter = CREATOR - 1;

  constructor(
    private readonly arena: SenderArena,
    creatorPort: Port,
    bufferBytes: number,
    nowMs: () => number,
    private readonly events: ThreadEvents,
  ) {
    this.creator = this.#link(creatorPort);
    this.reports = new Reports(this.creator, bufferBytes, nowMs);
  }

  get all(): Iterable<ThreadLink> {
    return this.#byWriter.values();
  }

  of(writer: number): ThreadLink | undefined {
    return this.#byWriter.get(writer);
  }

  /** The spool does not keep who wrote a record. Its failure goes to the fallback, unless only others have `onError`. */
  get readerOfSpooled(): ThreadLink {
    return [this.reports.fallback, ...this.all].find(({ slot }) => slot.hasOnError) ?? this.reports.fallback;
  }

  inSlot(slot: number): ThreadLink | undefined {
    return this.#bySlot[slot];
  }

  admit(port: Port): void {
    if (this.#byWriter.size >= MAX_THREADS) {
      const message = `${MAX_THREADS} threads are already attached to this producer. End some, or create a second producer.`;
      port.postMessage({ kind: 'turnedAway', failure: failure('LIMIT_EXCEEDED', message) });
      port.close();
      return;
    }
    const link = this.#link(port);
    this.events.onJoin(link);
    link.post({ kind: 'welcome', slot: link.slot.number, writer: link.writer });
  }

  remove(link: ThreadLink): void {
    for (const withdraw of link.questions.values()) withdraw();
    if (this.reports.fallback === link) this.reports.fallback = this.creator;
    this.reports.onDeath(link);
    const { promisedSends } = link.slot;
    this.arena.addToGauge(Gauge.failed, promisedSends);
    if (promisedSends > 0) this.reports.reportCount(promisedSends, DIED_WHILE_WAITING);
    link.slot.clear();
    this.#byWriter.delete(link.writer);
    this.#bySlot[link.slot.number] = undefined;
    this.arena.setGauge(Gauge.threads, this.#byWriter.size);
  }

  /** Sends that still wait when the producer has closed can never enter. The arena's statistics count them. */
  reportAbandonedSends(): void {
    let count = 0;
    for (const link of this.all) if (link !== this.reports.fallback) count += link.slot.promisedSends;
    if (count > 0) this.reports.reportCount(count, IDLE_WHILE_WAITING);
  }

  #link(port: Port): ThreadLink {
    const { arena, events } = this;
    let slot = CREATOR;
    while (this.#bySlot[slot]) slot++;
    const link = new ThreadLink(port, arena.threadSlot(slot), ++this.#lastWriter);
    this.#bySlot[slot] = link;
    this.#byWriter.set(link.writer, link);
    arena.setGauge(Gauge.threads, this.#byWriter.size);
    arena.setGauge(Gauge.highestSlot, Math.max(slot, arena.gauge(Gauge.highestSlot)));
    port.on('message', (message) => events.onMessage(link, message));
    port.on('close', () => events.onDeath(link));
    return link;
  }
}
