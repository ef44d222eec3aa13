import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import type { Failure, Request, SenderMessage, ThreadMessage } from '@millrace/contract';
import { type Arena, Slot, State, slotAt } from '@millrace/shared-memory';
import { whyStopped } from './refusals';

/** A blocked thread looks up this often, since a sender that was killed wakes nobody. */
const LOOK_UP_EVERY_MS = 50;

export type OnReply = (failure: Failure | null, gate?: number) => void;

export interface LinkEvents {
  onMessage(message: SenderMessage): void;
  /** Nothing more will come from the sender. */
  onEnd(reason: Failure): void;
}

/** A thread's port to the sender. The sender takes its closing for the thread's death, so it is never closed here. */
export class SenderLink {
  ended: Failure | null = null;
  readonly #questions = new Map<number, OnReply>();
  #lastId = 0;
  #holds = 0;

  constructor(
    private readonly arena: Arena,
    private readonly port: MessagePort,
    private readonly slot: number,
    private readonly events: LinkEvents,
  ) {
    port.on('message', (message) => this.#onMessage(message));
    port.on('close', () => this.end());
    port.unref();
  }

  /** Keeps the thread alive until the matching `release`. */
  hold(): void {
    if (this.#holds++ === 0) this.port.ref();
  }

  release(): void {
    if (--this.#holds === 0) this.port.unref();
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
    const withdraw = this.askIdly(request, (failure, gate) => {
      release();
      onReply(failure, gate);
    });
    return () => {
      release();
      withdraw();
    };
  }

  /** Handles the messages that have arrived, without waiting for the event loop. */
  drain(): void {
    const hadStopped = this.arena.state >= State.closed;
    for (let next = this.#receive(); next; next = this.#receive()) this.#onMessage(next.message);
    if (hadStopped) this.end();
  }

  /** Handles messages and calls `isDone` after each round. False if the time ran out. */
  blockUntil(isDone: () => boolean, timeoutMs: number): boolean {
    const { words } = this.arena;
    const signal = slotAt(this.slot) + Slot.signal;
    const deadlineMs = performance.now() + timeoutMs;
    for (;;) {
      const seen = Atomics.load(words, signal);
      this.drain();
      if (isDone()) return true;
      const leftMs = deadlineMs - performance.now();
      if (leftMs <= 0) return false;
      Atomics.wait(words, signal, seen, Math.min(leftMs, LOOK_UP_EVERY_MS));
    }
  }

  /** A sender that stops in good order sets the last state first, so any other end is a death. */
  end(): void {
    if (this.ended) return;
    if (this.arena.state < State.closed) this.arena.advance(State.failed);
    const reason = whyStopped(this.arena);
    this.ended = reason;
    this.events.onEnd(reason);
    for (const id of [...this.#questions.keys()]) this.#answer(id, reason);
  }

  #receive(): { message: SenderMessage } | undefined {
    return this.ended ? undefined : receiveMessageOnPort(this.port);
  }

  #onMessage(message: SenderMessage): void {
    if (message.kind === 'reply') this.#answer(message.id, message.failure, message.gate);
    else if (!this.ended) this.events.onMessage(message);
  }

  #answer(id: number, failure: Failure | null, gate?: number): void {
    const onReply = this.#questions.get(id);
    this.#questions.delete(id);
    onReply?.(failure, gate);
  }
}
