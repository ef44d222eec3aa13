import {
  ADVERTISED_ADDRESS_REMEDY,
  type BrokerAddress,
  type BrokerStatus,
  type Failure,
  failure,
  formatAddress,
} from '@millrace/contract';
import type { Api, RequestOf, ResponseOf } from '@millrace/protocol';
import { Backoff } from './backoff';
import type { BrokerConnection, Context } from './context';

/** A broker remembers this many batches of a producer and partition, so more in flight could be written twice. */
export const MAX_IN_FLIGHT = 5;
/** After this long without an answer, work that any broker could do goes to another. */
export const SUSPECT_AFTER_MS = 1000;
/** The `condition` of a node that is connected and answers. */
const WELL = 1;
const FIRST_RECONNECT_MS = 50;
const RECONNECT_AFTER_REFUSAL_MS = 2000;

export interface Request<A extends Api> {
  api: A;
  version: number;
  body: RequestOf<A>;
  /** With acks=0, `onWritten` stands in for `onResponse`. */
  onResponse?(response: ResponseOf<A>): void;
  onWritten?(): void;
  /** The connection ended first. The broker may have carried the request out, or may yet. */
  onLost(reason: Failure): void;
  /** Called exactly once, at any time, when the socket has let go of the request's bytes. */
  onReleased?(): void;
}

/** One address, and the process's one connection to it. */
export class BrokerNode {
  /** This is set only while the connection is ready. */
  connection: BrokerConnection | null = null;
  rack: string | null = null;
  lastFailure: Failure | null = null;
  failedAtMs = -Infinity;
  dialledAtMs = -Infinity;
  /** When it was last sent a request that any broker could answer. */
  askedAtMs = -Infinity;
  /** The last attempt failed in a way that trying again cannot mend, such as a wrong password. */
  isRefused = false;
  hasBeenReady = false;
  readonly backoff: Backoff;
  /** Its `condition` when the cluster last looked. */
  seenCondition = 0;
  #connecting: BrokerConnection | null = null;
  #throttledUntilMs = 0;
  /** When the last bytes came from it, or with acks=0 when it last took a request. */
  #heardAtMs = 0;
  readonly #pending: { sentAtMs: number; onLost(reason: Failure): void }[] = [];

  constructor(
    private readonly context: Context,
    readonly address: BrokerAddress,
  ) {
    this.backoff = new Backoff(context, FIRST_RECONNECT_MS);
  }

  get inFlight(): number {
    return this.#pending.length;
  }

  get isConnecting(): boolean {
    return this.#connecting !== null;
  }

  /** It has failed, and has answered nothing since. */
  get isDown(): boolean {
    return this.backoff.failures > 0;
  }

  /** It has kept us waiting for long enough that it may be frozen. */
  get isSuspect(): boolean {
    return this.#suspectAtMs <= this.context.nowMs;
  }

  get silence(): Failure {
    return failure('CONNECTION_FAILED', `Broker ${formatAddress(this.address)} has not answered.`);
  }

  /** It has just refused us, and will not be dialled again yet. */
  get isRefusing(): boolean {
    return this.isRefused && !this.backoff.isOver;
  }

  get canSend(): boolean {
    return this.connection !== null && this.inFlight < MAX_IN_FLIGHT && !this.#isThrottled;
  }

  get state(): BrokerStatus['state'] {
    if (this.connection) return this.#isThrottled ? 'throttled' : 'ready';
    if (this.isDown) return 'down';
    return this.#connecting ? 'connecting' : 'idle';
  }

  /** One bit for each fact that its partitions' schedule depends on. Only a change of the number matters. */
  get condition(): number {
    return (
      (this.connection ? 1 : 0) | (this.isDown ? 2 : 0) | (this.isSuspect ? 4 : 0) | (this.isRefusing ? 8 : 0)
    );
  }

  /** When the passing of time will next change any of the above. */
  get nextChangeAtMs(): number {
    const { context } = this;
    return Math.min(
      context.ifLater(this.backoff.untilMs),
      context.ifLater(this.#throttledUntilMs),
      context.ifLater(this.#suspectAtMs),
      this.#timeoutAtMs,
    );
  }

  /** Ask this only of a node that is connected. */
  speaks(api: Api): boolean {
    return this.connection?.versions.has(api.key) ?? false;
  }

  /** The highest version that both sides speak. */
  versionOf(api: Api, cap = Infinity): number {
    return Math.min(cap, this.connection?.versions.get(api.key) ?? api.minVersion);
  }

  connect(): void {
    if (this.connection || this.#connecting || !this.backoff.isOver) return;
    const { context } = this;
    const connection = context.host.connect(this.address, {
      onReady: () =>
        context.defer(() => {
          if (this.#connecting === connection) this.#onReady(connection);
        }),
      onReceiving: () =>
        context.defer(() => {
          if (this.connection === connection) this.#onHeard();
        }),
      onClose: (reason, fatal) =>
        context.defer(() => {
          if (this.#connecting === connection || this.connection === connection)
            this.#onClose(this.#withRemedy(reason), fatal);
        }),
    });
    this.#connecting = connection;
    this.dialledAtMs = context.nowMs;
    this.#changesBy(context.nowMs);
  }

  /** Call this only when `canSend` is true. */
  send<A extends Api>(request: Request<A>): void {
    const { context } = this;
    const pending = { sentAtMs: context.nowMs, onLost: request.onLost };
    this.#pending.push(pending);
    context.requestsInFlight++;
    this.#changesBy(context.nowMs + Math.min(SUSPECT_AFTER_MS, context.settings.requestTimeoutMs));
    const { onResponse, onWritten, onReleased } = request;
    const finish = (response?: ResponseOf<A>): void =>
      context.defer(() => {
        const index = this.#pending.indexOf(pending);
        if (index < 0) return;
        this.#pending.splice(index, 1);
        context.requestsInFlight--;
        this.#onHeard();
        this.backoff.reset();
        this.#throttle((response as { throttleTimeMs?: number } | undefined)?.throttleTimeMs ?? 0);
        if (response) onResponse?.(response);
        else onWritten?.();
      });
    this.connection?.request(request.api, request.version, request.body, {
      onResponse: onResponse && finish,
      onReleased(written) {
        onReleased?.();
        if (written && onWritten) finish();
      },
    });
  }

  dropIfSilent(): void {
    const { requestTimeoutMs } = this.context.settings;
    const why = `no answer within ${requestTimeoutMs} ms. It is overloaded or frozen, or the network lost the connection`;
    if (this.#timeoutAtMs <= this.context.nowMs) this.drop(why);
  }

  /** Gives up on the connection, and counts that as the broker's failure. */
  drop(why: string): void {
    this.#onClose(failure('CONNECTION_FAILED', `Broker ${formatAddress(this.address)}: ${why}.`), false);
  }

  /** Ends a connection that is no longer needed. */
  disconnect(): void {
    this.#end(failure('CONNECTION_FAILED', `The connection to ${formatAddress(this.address)} was closed.`));
  }

  /**
   * A broker is timed from the last sign of life, since on a slow link a request may queue behind others for
   * long. A throttled broker stops reading, so that time does not count against it either.
   */
  get #silentSinceMs(): number {
    if (this.inFlight === 0) return Infinity;
    return Math.max(this.#pending[0].sentAtMs, this.#heardAtMs, this.#throttledUntilMs);
  }

  get #suspectAtMs(): number {
    return (this.#connecting ? this.dialledAtMs : this.#silentSinceMs) + SUSPECT_AFTER_MS;
  }

  get #timeoutAtMs(): number {
    return this.#silentSinceMs + this.context.settings.requestTimeoutMs;
  }

  get #isThrottled(): boolean {
    return this.#throttledUntilMs > this.context.nowMs;
  }

  #onHeard(): void {
    this.#heardAtMs = this.context.nowMs;
    if (this.seenCondition !== WELL) this.#changesBy(this.context.nowMs);
  }

  #throttle(pauseMs: number): void {
    if (pauseMs <= 0) return;
    this.#throttledUntilMs = Math.max(this.#throttledUntilMs, this.context.nowMs + pauseMs);
    this.#changesBy(this.context.nowMs);
  }

  #changesBy(atMs: number): void {
    this.context.nodesDueAtMs = Math.min(this.context.nodesDueAtMs, atMs);
  }

  #onReady(connection: BrokerConnection): void {
    this.#connecting = null;
    this.connection = connection;
    this.isRefused = false;
    this.hasBeenReady = true;
    this.#changesBy(this.context.nowMs);
    this.context.host.log('debug', `Connected to broker ${formatAddress(this.address)}.`);
  }

  /** An address that only the cluster gave, and that has never worked, may be wrong from here. */
  #withRemedy(reason: Failure): Failure {
    const { host, port } = this.address;
    const isSeed = this.context.settings.brokers.some((seed) => seed.host === host && seed.port === port);
    if (isSeed || this.hasBeenReady || reason.code !== 'CONNECTION_FAILED') return reason;
    return { ...reason, message: `${reason.message} ${ADVERTISED_ADDRESS_REMEDY}` };
  }

  #onClose(reason: Failure, fatal: boolean): void {
    const { context } = this;
    // Brokers close idle connections as a matter of course. With acks=0 a close is their only complaint.
    const wasIdle =
      this.connection !== null && this.inFlight === 0 && !this.isDown && context.settings.acks !== 0;
    this.#end(reason);
    if (wasIdle && !fatal) return;
    this.lastFailure = reason;
    this.failedAtMs = context.nowMs;
    this.isRefused = fatal;
    this.backoff.fail();
    if (fatal) this.backoff.untilMs = context.nowMs + RECONNECT_AFTER_REFUSAL_MS;
    context.host.onProblem(reason);
  }

  #end(reason: Failure): void {
    (this.connection ?? this.#connecting)?.destroy();
    this.connection = null;
    this.#connecting = null;
    this.#throttledUntilMs = 0;
    this.#changesBy(this.context.nowMs);
    this.context.requestsInFlight -= this.inFlight;
    for (const pending of this.#pending.splice(0)) pending.onLost(reason);
  }
}
