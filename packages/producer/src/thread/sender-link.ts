import { setImmediate } from 'node:timers';
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import {
  type Failure,
  type GroupOffset,
  Receipt,
  type Request,
  type SenderMessage,
  type ThreadMessage,
} from '@millrace/contract';
import { State, type Writer } from '@millrace/shared-memory';
import { whyStopped } from '../send/failures';
import { outsideCallersContext } from '../send/listeners';
import { RefusalHandlers } from './refusal-handlers';

/** A blocked thread checks the producer's state this often, since a sender that was killed wakes nobody. */
const LOOK_UP_EVERY_MS = 50;
/** Fewer outcomes than this are handled before the sender can post the next. */
const MANY_OUTCOMES = 64;

export type OnReply = (failure: Failure | null, transactionNumber?: number, offsets?: GroupOffset[]) => void;

export interface LinkEvents {
  onMessage(message: SenderMessage): void;
  /** Nothing more will come from the sender. */
  onEnd(reason: Failure): void;
}

/** A thread's port to the sender. The sender takes its closing for the thread's death, so it is never closed here. */
export class SenderLink {
  ended: Failure | null = null;
  readonly refusalHandlers = new RefusalHandlers(this);
  readonly #questions = new Map<number, OnReply>();
  /** These messages have been received, and are handled later in this turn of the event loop. */
  readonly #postponed: SenderMessage[] = [];
  #lastId = 0;
  #holds = 0;
  /** How many messages are being handled. A callback that blocks makes it more than one. */
  #depth = 0;

  constructor(
    readonly writer: Writer,
    private readonly port: MessagePort,
    private readonly events: LinkEvents,
  ) {
    port.on('message', (message) => this.#onArrival(message));
    port.on('close', () => this.end());
    port.unref();
  }

  /** Keeps the thread alive until the matching `release`. */
  hold(): void {
    if (this.#holds === 0) this.port.ref();
    this.#holds++;
  }

  release(): void {
    if (this.#holds === 1) this.port.unref();
    this.#holds--;
  }

  post(message: ThreadMessage): void {
    this.port.postMessage(message);
  }

  /** Returns a way to withdraw the question. It does not keep the thread alive. */
  askIdly(request: Request, onReply: OnReply): () => void {
    const id = ++this.#lastId;
    if (this.ended) onReply(this.ended);
    else {
      this.post({ ...request, id });
      this.#questions.set(id, onReply);
    }
    return () => {
      if (this.#questions.delete(id)) this.post({ kind: 'withdraw', id });
    };
  }

  ask(request: Request, onReply: OnReply): () => void {
    let isHeld = true;
    const release = (): void => {
      if (isHeld) this.release();
      isHeld = false;
    };
    this.hold();
    const withdraw = this.askIdly(request, (...reply) => {
      release();
      onReply(...reply);
    });
    return () => {
      release();
      withdraw();
    };
  }

  /** Handles the messages that have arrived, without waiting for the event loop. */
  drain(): void {
    const hadStopped = this.writer.arena.state >= State.closed;
    for (let next = this.#receive(); next; next = this.#receive()) this.#onMessage(next);
    if (hadStopped) this.end();
  }

  /** Drains, unless this call comes from a callback: later outcomes would overtake the rest of its message. */
  drainUnlessBusy(): void {
    if (!this.isBusy) this.drain();
  }

  /** Whether a message is being handled, as it is during a callback. */
  get isBusy(): boolean {
    return this.#depth > 0;
  }

  /** Handles messages and calls `isDone` after each round. Returns false if the time ran out. */
  blockUntil(isDone: () => boolean, timeoutMs: number): boolean {
    const deadlineMs = performance.now() + timeoutMs;
    for (;;) {
      const seen = this.writer.messageSignal;
      this.drain();
      this.refusalHandlers.giveUp();
      if (isDone()) return true;
      const leftMs = deadlineMs - performance.now();
      if (leftMs <= 0) return false;
      this.writer.waitForMessage(seen, Math.min(leftMs, LOOK_UP_EVERY_MS));
    }
  }

  /** A sender that stops in good order sets the last state first, so any other end is a death. */
  end(): void {
    while (this.#handleNextPostponed());
    if (this.ended) return;
    if (this.writer.arena.state < State.closed) this.writer.arena.advance(State.failed);
    const reason = whyStopped(this.writer.arena);
    this.ended = reason;
    this.refusalHandlers.giveUp();
    outsideCallersContext(() => this.events.onEnd(reason));
    for (const id of [...this.#questions.keys()]) this.#answer(id, reason);
  }

  #receive(): SenderMessage | undefined {
    return this.#postponed.shift() ?? (this.ended ? undefined : receiveMessageOnPort(this.port)?.message);
  }

  /**
   * Node reads a port until it is empty. Outcomes lead to new sends, and those to new outcomes, so a busy
   * thread that handled them here would keep its timers and sockets waiting for a thousand messages.
   */
  #onArrival(message: SenderMessage): void {
    const isLong = message.kind === 'delivered' && hasManyRecords(message.receipts);
    if (isLong || this.#postponed.length > 0) this.#postpone(message);
    else this.#onMessage(message);
  }

  #postpone(message: SenderMessage): void {
    this.#postponed.push(message);
    setImmediate(() => this.#handleNextPostponed());
  }

  /** Returns false if there was none. */
  #handleNextPostponed(): boolean {
    const next = this.#postponed.shift();
    if (next) this.#onMessage(next);
    return next !== undefined;
  }

  #onMessage(message: SenderMessage): void {
    this.#depth++;
    try {
      if (message.kind === 'reply')
        this.#answer(message.id, message.failure, message.transactionNumber, message.offsets);
      else if (!this.ended) outsideCallersContext(() => this.events.onMessage(message));
    } finally {
      this.#depth--;
    }
  }

  #answer(id: number, ...reply: Parameters<OnReply>): void {
    const onReply = this.#questions.get(id);
    this.#questions.delete(id);
    onReply?.(...reply);
  }
}

function hasManyRecords(receipts: ArrayLike<number>): boolean {
  let records = 0;
  for (let at = 0; at < receipts.length && records < MANY_OUTCOMES; at += Receipt.size)
    records += receipts[at + Receipt.count];
  return records >= MANY_OUTCOMES;
}
