import type { Socket } from 'node:net';
import {
  type Api,
  decodeResponse,
  encodeRequest,
  FrameReader,
  MalformedError,
  type RequestOf,
  type ResponseOf,
  readCorrelationId,
} from '@millrace/protocol';
import { explainBadReply, explainStranger } from './causes';
import type { Problem } from './problem';

/** Room for the metadata of several hundred thousand partitions. */
export const MAX_REPLY_BYTES = 32 * 1024 * 1024;
/** Until the peer has proved to be a broker. */
export const MAX_HANDSHAKE_REPLY_BYTES = 64 * 1024;

/** A reply's size and correlation id. */
const REPLY_START_BYTES = 8;
const FIRST_ID = 1;
/** Correlation ids count up and wrap, as non-negative int32s. */
const ID_MASK = 0x7fffffff;

export interface RequestHandlers<A extends Api> {
  /** Absent for acks=0: no reply is expected, and one that comes is discarded. */
  onResponse?(response: ResponseOf<A>): void;
  /**
   * Called exactly once, when the socket can no longer read the request's chunks. `written` says that the
   * system took all of them. False does not prove that the broker received nothing.
   */
  onReleased?(written: boolean): void;
}

interface Expected {
  correlationId: number;
  api: Api;
  version: number;
  handlers: RequestHandlers<Api>;
}

export interface ChannelEvents {
  onProblem(problem: Problem): void;
  /** Bytes have come that leave a reply unfinished. */
  onReceiving(): void;
}

/** Requests and their replies on an open socket. */
export class Channel {
  receivedBytes = 0;
  readonly #socket: Socket;
  readonly #clientId: string;
  readonly #events: ChannelEvents;
  readonly #expected: Expected[] = [];
  /** Requests whose chunks the socket may still read, oldest first. */
  readonly #writing: RequestHandlers<Api>[] = [];
  #frames = new FrameReader(MAX_HANDSHAKE_REPLY_BYTES);
  /** The first bytes that the peer sent, until they have shown it to be a broker. */
  #greeting: Buffer | undefined = Buffer.alloc(0);
  #nextId = FIRST_ID;
  /** The id after the last one answered. */
  #unansweredId = FIRST_ID;

  constructor(socket: Socket, clientId: string, events: ChannelEvents) {
    this.#socket = socket;
    this.#clientId = clientId;
    this.#events = events;
    socket.on('data', (chunk: Buffer) => this.receive(chunk));
    // Only now has the system let go of a write that was under way.
    socket.once('close', () => {
      for (const handlers of this.#writing.splice(0)) handlers.onReleased?.(false);
    });
  }

  /** Why the bytes received so far are not whole replies, for when no more will come. */
  get truncation(): Problem | undefined {
    const { bufferedBytes } = this.#frames;
    if (bufferedBytes === 0) return undefined;
    return explainBadReply(`it closed the connection ${bufferedBytes} bytes into a reply`, 'restarting');
  }

  /** Whether a request is still being written, or awaits its reply. */
  get isBusy(): boolean {
    return this.#expected.length > 0 || this.#writing.length > 0;
  }

  /** Call between replies. */
  allowLargeReplies(): void {
    this.#frames = new FrameReader(MAX_REPLY_BYTES);
  }

  /** Must not be called after the socket's `close` event. */
  send<A extends Api>(api: A, version: number, body: RequestOf<A>, handlers: RequestHandlers<A>): void {
    const correlationId = this.#nextId;
    const chunks = encodeRequest(api, version, correlationId, this.#clientId, body);
    this.#nextId = (correlationId + 1) & ID_MASK;
    if (handlers.onResponse) this.#expected.push({ correlationId, api, version, handlers });
    this.#writing.push(handlers);

    const last = chunks.length - 1;
    if (last > 0) this.#socket.cork();
    for (let i = 0; i < last; i++) this.#socket.write(chunks[i]);
    this.#socket.write(chunks[last], this.#afterWrite);
    if (last > 0) this.#socket.uncork();
  }

  /** A destroyed socket may report a cancelled write as a success, so its writes wait for `close`. */
  readonly #afterWrite = (error?: Error | null): void => {
    if (!error && !this.#socket.destroyed) this.#writing.shift()?.onReleased?.(true);
  };

  /** Takes bytes from the peer, and keeps views of them. */
  receive(chunk: Buffer): void {
    this.receivedBytes += chunk.length;
    if (this.#greeting && !this.#checkGreeting(this.#greeting, chunk)) return;
    let frames: Buffer[];
    try {
      frames = this.#frames.push(chunk);
    } catch (error) {
      this.#refuse('a reply is oversized or garbage', error);
      return;
    }
    for (let i = 0; i < frames.length && !this.#socket.destroyed; i++) this.#dispatch(frames[i]);
    if (this.#frames.bufferedBytes > 0 && !this.#socket.destroyed) this.#events.onReceiving();
  }

  /** Judges the first eight bytes at once: a stranger's "size" could keep us waiting for the rest. */
  #checkGreeting(before: Buffer, chunk: Buffer): boolean {
    const start = Buffer.concat([before, chunk], Math.min(before.length + chunk.length, REPLY_START_BYTES));
    const isWhole = start.length === REPLY_START_BYTES;
    const isOversized = start.length >= 4 && start.readUInt32BE(0) > MAX_HANDSHAKE_REPLY_BYTES;
    if (isOversized || (isWhole && start.readInt32BE(4) !== FIRST_ID)) {
      this.#events.onProblem(explainStranger(start));
      return false;
    }
    this.#greeting = isWhole ? undefined : start;
    return true;
  }

  #dispatch(frame: Buffer): void {
    const next: Expected | undefined = this.#expected[0];
    let response: unknown;
    try {
      const correlationId = readCorrelationId(frame);
      const isUnwanted = this.#precedes(correlationId, next?.correlationId ?? this.#nextId);
      if (!isUnwanted && correlationId !== next?.correlationId) {
        throw new MalformedError(
          `Its correlation id is ${correlationId}; we await ${next?.correlationId ?? 'none'}.`,
        );
      }
      this.#unansweredId = (correlationId + 1) & ID_MASK;
      if (isUnwanted) return;
      response = decodeResponse(next.api, next.version, frame);
    } catch (error) {
      this.#refuse(`a reply${next ? ` to ${next.api.name}` : ''} makes no sense`, error);
      return;
    }
    this.#expected.shift();
    next.handlers.onResponse?.(response);
  }

  /** Every unanswered id before the next expected one went out with acks=0, so none needs to be remembered. */
  #precedes(id: number, expectedId: number): boolean {
    return id >= 0 && ((id - this.#unansweredId) & ID_MASK) < ((expectedId - this.#unansweredId) & ID_MASK);
  }

  #refuse(fault: string, error: unknown): void {
    if (!(error instanceof MalformedError)) throw error;
    this.#events.onProblem(explainBadReply(`${fault} (${error.message.replace(/\.$/, '')})`));
  }
}
