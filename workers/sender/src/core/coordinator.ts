import { becauseOf, type Failure, failure } from '@millrace/contract';
import { type Api, FindCoordinator, KafkaError, type RequestOf, type ResponseOf } from '@millrace/protocol';
import { brokerFailure } from './broker-errors';
import type { BrokerNode } from './broker-node';
import { type Cluster, Inquiry } from './cluster';
import { Backoff, type Context } from './context';
import { RETRIED_BY_COORDINATOR } from './enrolment';
import type { Link } from './host';

/** A sequence of requests. It yields whenever it must wait, and is resumed by every poll. */
export type Flow<T = void> = Generator<void, T, void>;

export interface Errand<A extends Api> {
  api: A;
  maxVersion?: number;
  body: RequestOf<A>;
  errorOf(response: ResponseOf<A>): number;
}

export interface Doubts {
  /** Some attempt may have been carried out unseen. */
  unsure: boolean;
  /** Some attempt got no answer, so it may even be carried out later. */
  unanswered: boolean;
}

export type Result<A extends Api> = Doubts &
  ({ error: null; response: ResponseOf<A>; link: Link } | { error: Failure });

/** The end of one transaction usually takes the coordinator a few milliseconds, during which it refuses the next. */
const FIRST_RETRY_MS = 10;
const MOVED: readonly number[] = [KafkaError.COORDINATOR_NOT_AVAILABLE, KafkaError.NOT_COORDINATOR];
const UNSURE: readonly number[] = [
  ...MOVED,
  KafkaError.REQUEST_TIMED_OUT,
  KafkaError.NETWORK_EXCEPTION,
  KafkaError.UNKNOWN_SERVER_ERROR,
];

/** The broker that coordinates one transactional id or one group. */
export class Coordinator {
  #nodeId: number | null = null;
  #obstacle: Failure | null = null;

  constructor(
    private readonly context: Context,
    private readonly cluster: Cluster,
    private readonly kind: 'group' | 'transaction',
    readonly key: string,
  ) {}

  get label(): string {
    return `${this.kind === 'group' ? 'Group' : 'Transactional id'} ${JSON.stringify(this.key)}`;
  }

  /** Repeats the request through passing faults, for up to `deliveryTimeoutMs`. */
  *ask<A extends Api>(errand: Errand<A>): Flow<Result<A>> {
    const { context } = this;
    const deadlineMs = context.nowMs + context.settings.deliveryTimeoutMs;
    const backoff = new Backoff(context, FIRST_RETRY_MS);
    const doubts: Doubts = { unsure: false, unanswered: false };
    for (this.#obstacle = null; !context.reached(deadlineMs); backoff.fail()) {
      while (!backoff.isOver) yield;
      const refusal = this.#nodeId === null ? yield* this.#find(deadlineMs) : null;
      if (refusal) return { error: refusal, ...doubts };
      const node = yield* this.#connect(deadlineMs);
      const link = node?.link;
      if (!link) continue;
      const response = yield* this.#call(node, errand, deadlineMs);
      const code = response ? errand.errorOf(response) : KafkaError.NETWORK_EXCEPTION;
      if (response && code === KafkaError.NONE) return { error: null, response, link, ...doubts };
      doubts.unsure ||= UNSURE.includes(code);
      doubts.unanswered ||= !response;
      if (!response || MOVED.includes(code)) this.#nodeId = null;
      if (response) this.#obstacle = brokerFailure(code, this.label);
      if (this.#obstacle && !RETRIED_BY_COORDINATOR.includes(code))
        return { error: this.#obstacle, ...doubts };
    }
    const message = `${this.label}: its coordinator did not carry out ${errand.api.name} within deliveryTimeoutMs. Check the brokers.`;
    return {
      error: becauseOf(failure('TIMEOUT', message), this.cluster.lastOutage ?? this.#obstacle),
      ...doubts,
    };
  }

  /** Returns a failure only if asking again is pointless. */
  *#find(deadlineMs: number): Flow<Failure | null> {
    const { context, cluster, key } = this;
    const inquiry = new Inquiry(context, cluster);
    const sinceMs = context.nowMs;
    let answer = null as ResponseOf<typeof FindCoordinator> | null;
    while (answer === null) {
      const outage = cluster.outageSince(sinceMs);
      if (outage?.refused) return outage.reason;
      if (context.reached(deadlineMs)) return null;
      inquiry.pursue<typeof FindCoordinator>(() => ({
        api: FindCoordinator,
        body: { key, coordinatorKeys: [key], keyType: this.kind === 'group' ? 0 : 1 },
        onResponse: (response) => {
          answer = response;
        },
      }));
      yield;
    }
    const found = answer.coordinators[0] ?? answer;
    if (found.errorCode === KafkaError.NONE) {
      cluster.addBroker(found);
      this.#nodeId = found.nodeId;
      return null;
    }
    this.#obstacle = brokerFailure(found.errorCode, this.label);
    return RETRIED_BY_COORDINATOR.includes(found.errorCode) ? null : this.#obstacle;
  }

  *#connect(deadlineMs: number): Flow<BrokerNode | null> {
    const sinceMs = this.context.nowMs;
    while (this.#nodeId !== null && !this.context.reached(deadlineMs)) {
      const node = this.cluster.nodeOf(this.#nodeId);
      if (node?.canSend) return node;
      if (
        !node ||
        node.failedAtMs > sinceMs ||
        (node.isConnecting && node.isSuspect && this.context.nowMs > sinceMs)
      )
        break;
      node.connect();
      yield;
    }
    this.#nodeId = null;
    return null;
  }

  /** Null if no answer came. */
  *#call<A extends Api>(node: BrokerNode, errand: Errand<A>, deadlineMs: number): Flow<ResponseOf<A> | null> {
    let answer: ResponseOf<A> | null | undefined;
    node.send({
      api: errand.api,
      version: node.versionOf(errand.api, errand.maxVersion),
      body: errand.body,
      onResponse: (response) => {
        answer = response;
      },
      onLost: (reason) => {
        answer = null;
        this.#obstacle = reason;
      },
    });
    while (answer === undefined && !this.context.reached(deadlineMs)) yield;
    return answer ?? null;
  }
}
