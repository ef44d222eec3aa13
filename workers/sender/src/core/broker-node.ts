import {
  ADVERTISED_ADDRESS_REMEDY,
  type BrokerAddress,
  type BrokerStatus,
  type Failure,
  failure,
  formatAddress,
} from '@millrace/contract';
import type { Api, RequestOf, ResponseOf } from '@millrace/protocol';
import { Backoff, type Context } from './context';
import type { Link } from './host';

/** A broker remembers this many batches of a producer and partition, so more in flight could be written twice. */
export const MAX_IN_FLIGHT = 5;
/** After this long without an answer, work that any broker could do goes to another. */
export const SUSPECT_AFTER_MS = 1000;
const FIRST_RECONNECT_MS = 50;
const RECONNECT_AFTER_REFUSAL_MS = 2000;

export interface Call<A extends Api> {
  api: A;
  version: number;
  body: RequestOf<A>;
  /** With acks=0, `onWritten` stands in for `onResponse`. */
  onResponse?(response: ResponseOf<A>): void;
  onWritten?(): void;
  /** The connection ended first. The broker may have carried the request out, or may yet. */
  onLost(reason: Failure): void;
  /** Always comes, at any time: the socket has let go of the request's bytes. */
  onReleased?(): void;
}

interface Pending {
  sentAtMs: number;
  onLost(reason: Failure): void;
}

/** One address, and the process's one connection to it. */
export class BrokerNode {
  /** Set only while the connection is ready. */
  link: Link | null = null;
  lastFailure: Failure | null = null;
  failedAtMs = -Infinity;
  dialledAtMs = -Infinity;
  /** When it was last given a question that any broker could answer. */
  askedAtMs = -Infinity;
  /** The last attempt failed in a way that trying again cannot mend, such as a wrong password. */
  refused = false;
  hasBeenReady = false;
  readonly backoff: Backoff;
  #connecting: Link | null = null;
  #throttledUntilMs = 0;
  #pending: Pending[] = [];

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

  get isSuspect(): boolean {
    const sinceMs = this.#connecting ? this.dialledAtMs : this.#waitingSinceMs();
    return this.context.reached(sinceMs + SUSPECT_AFTER_MS);
  }

  get canSend(): boolean {
    return (
      this.link !== null && this.inFlight < MAX_IN_FLIGHT && this.context.reached(this.#throttledUntilMs)
    );
  }

  get state(): BrokerStatus['state'] {
    if (this.link) return this.context.reached(this.#throttledUntilMs) ? 'ready' : 'throttled';
    if (this.isDown) return 'down';
    return this.#connecting ? 'connecting' : 'idle';
  }

  /** The highest version that both sides speak. An API that the broker lacks is left for it to refuse. */
  versionOf(api: Api, cap = Infinity): number {
    return Math.min(cap, this.link?.versions.get(api.key) ?? api.minVersion);
  }

  connect(): void {
    if (this.link || this.#connecting || !this.backoff.isOver) return;
    const { context } = this;
    const link = context.host.connect(this.address, {
      onReady: () =>
        context.defer(() => {
          if (this.#connecting === link) this.#onReady(link);
        }),
      onClose: (reason, fatal) =>
        context.defer(() => {
          if (this.#connecting === link || this.link === link) this.#onClose(this.#withRemedy(reason), fatal);
        }),
    });
    this.#connecting = link;
    this.dialledAtMs = context.nowMs;
    context.reached(context.nowMs + SUSPECT_AFTER_MS);
  }

  /** Only when `canSend`. */
  send<A extends Api>(call: Call<A>): void {
    const { context } = this;
    const pending: Pending = { sentAtMs: context.nowMs, onLost: call.onLost };
    this.#pending.push(pending);
    context.reached(context.nowMs + Math.min(SUSPECT_AFTER_MS, context.settings.requestTimeoutMs));
    const finish = (report: () => void): void =>
      context.defer(() => {
        const index = this.#pending.indexOf(pending);
        if (index < 0) return;
        this.#pending.splice(index, 1);
        this.backoff.reset();
        report();
      });
    const { onResponse, onWritten } = call;
    this.link?.request(call.api, call.version, call.body, {
      onResponse:
        onResponse &&
        ((response) =>
          finish(() => {
            this.#throttle((response as { throttleTimeMs?: number }).throttleTimeMs ?? 0);
            onResponse(response);
          })),
      onReleased(written) {
        call.onReleased?.();
        if (written && onWritten) finish(onWritten);
      },
    });
  }

  checkTimeout(): void {
    const { requestTimeoutMs } = this.context.settings;
    if (this.context.reached(this.#waitingSinceMs() + requestTimeoutMs)) {
      this.drop(
        `no answer within ${requestTimeoutMs} ms. It is overloaded or frozen, or the network lost the connection`,
      );
    }
  }

  /** Gives up on the connection, as a fault. */
  drop(why: string): void {
    this.#onClose(failure('CONNECTION_FAILED', `Broker ${formatAddress(this.address)}: ${why}.`), false);
  }

  /** Ends the connection, as no fault. */
  disconnect(): void {
    this.#end(failure('CONNECTION_FAILED', `The connection to ${formatAddress(this.address)} was closed.`));
  }

  /** A throttled broker stops reading, so that time does not count against it. */
  #waitingSinceMs(): number {
    return this.inFlight === 0 ? Infinity : Math.max(this.#pending[0].sentAtMs, this.#throttledUntilMs);
  }

  #throttle(pauseMs: number): void {
    if (pauseMs > 0) this.#throttledUntilMs = Math.max(this.#throttledUntilMs, this.context.nowMs + pauseMs);
  }

  #onReady(link: Link): void {
    this.#connecting = null;
    this.link = link;
    this.refused = false;
    this.hasBeenReady = true;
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
    const wasIdle = this.link !== null && this.inFlight === 0 && !this.isDown && context.settings.acks !== 0;
    this.#end(reason);
    if (wasIdle && !fatal) return;
    this.lastFailure = reason;
    this.failedAtMs = context.nowMs;
    this.refused = fatal;
    this.backoff.fail();
    if (fatal) this.backoff.untilMs = context.nowMs + RECONNECT_AFTER_REFUSAL_MS;
    context.host.onProblem(reason);
  }

  #end(reason: Failure): void {
    (this.link ?? this.#connecting)?.destroy();
    this.link = null;
    this.#connecting = null;
    this.#throttledUntilMs = 0;
    for (const pending of this.#pending.splice(0)) pending.onLost(reason);
  }
}
