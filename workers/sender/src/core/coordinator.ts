import { becauseOf, type Failure, failure } from '@millrace/contract';
import {
  AddOffsetsToTxn,
  type Api,
  FindCoordinator,
  isRetriable,
  KafkaError,
  type RequestOf,
  type ResponseOf,
} from '@millrace/protocol';
import { AnyBrokerRequest } from './any-broker-request';
import { Backoff } from './backoff';
import { brokerFailure, type Feature, missingApi, offsetsDenied } from './broker-errors';
import type { BrokerNode } from './broker-node';
import type { Cluster } from './cluster';
import type { BrokerConnection, Context } from './context';

/** A sequence of requests. Every poll resumes it. To wait, it yields the time by which it must be resumed. */
export type Flow<T = void> = Generator<number, T, void>;

export interface CoordinatorRequest<A extends Api> {
  api: A;
  maxVersion?: number;
  body: RequestOf<A>;
  /** Only for a reply that names its errors otherwise than `errorOf` expects. */
  errorOf?(response: ResponseOf<A>): number;
}

export interface Uncertainty {
  /** Some attempt may have been carried out unseen. */
  unsure: boolean;
  /** Some attempt got no answer, so it may even be carried out later. */
  unanswered: boolean;
}

export type Result<A extends Api> = Uncertainty &
  ({ error: null; response: ResponseOf<A>; connection: BrokerConnection } | { error: Failure });

/** The end of one transaction usually takes the coordinator a few milliseconds, during which it refuses the next. */
const FIRST_RETRY_MS = 10;
/** A coordinator that is starting, or ending a transaction, refuses a few times as a matter of course. */
const ORDINARY_RETRIES = 7;
const MOVED: readonly number[] = [KafkaError.COORDINATOR_NOT_AVAILABLE, KafkaError.NOT_COORDINATOR];
/** After any other retriable error, the request may have been carried out. */
const RETRIABLE_AND_NOT_CARRIED_OUT: readonly number[] = [
  KafkaError.UNKNOWN_TOPIC_OR_PARTITION,
  KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
  KafkaError.CONCURRENT_TRANSACTIONS,
];

function mayHaveBeenCarriedOut(code: number): boolean {
  if (code === KafkaError.UNKNOWN_SERVER_ERROR) return true;
  return isRetriable(code) && !RETRIABLE_AND_NOT_CARRIED_OUT.includes(code);
}

/** The error that explains a reply with one for each partition. */
export function firstError(codes: number[]): number {
  const errors = codes.filter((code) => code !== KafkaError.NONE);
  const causes = errors.filter((code) => code !== KafkaError.OPERATION_NOT_ATTEMPTED);
  return causes.find((code) => !isRetriable(code)) ?? causes[0] ?? errors[0] ?? KafkaError.NONE;
}

function errorOf(response: unknown): number {
  const { errorCode, topics = [] } = response as {
    errorCode?: number;
    topics?: { partitions: { errorCode: number }[] }[];
  };
  return (
    errorCode || firstError(topics.flatMap(({ partitions }) => partitions.map((entry) => entry.errorCode)))
  );
}

export function groupByTopic<T>(items: Iterable<T>, topicOf: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) if (!groups.get(topicOf(item))?.push(item)) groups.set(topicOf(item), [item]);
  return [...groups];
}

/** The broker that coordinates one transactional id or one group. */
export class Coordinator {
  #nodeId: number | null = null;
  #lastError: Failure | null = null;
  #deadlineMs = 0;

  constructor(
    private readonly context: Context,
    private readonly cluster: Cluster,
    private readonly kind: 'group' | 'transaction',
    readonly key: string,
    private readonly neededFor: Feature,
  ) {}

  get label(): string {
    return `${this.kind === 'group' ? 'Group' : 'Transactional id'} ${JSON.stringify(this.key)}`;
  }

  /** Ends the request under way, as its timeout would. */
  giveUp(): void {
    this.#deadlineMs = this.context.nowMs;
  }

  /** Repeats the request through passing faults, for up to `deliveryTimeoutMs`. */
  *ask<A extends Api>(request: CoordinatorRequest<A>): Flow<Result<A>> {
    const { context } = this;
    this.#deadlineMs = context.nowMs + context.settings.deliveryTimeoutMs;
    const backoff = new Backoff(context, FIRST_RETRY_MS);
    const uncertainty: Uncertainty = { unsure: false, unanswered: false };
    for (this.#lastError = null; context.nowMs < this.#deadlineMs; backoff.fail()) {
      if (this.#lastError && backoff.failures >= ORDINARY_RETRIES) context.host.onProblem(this.#lastError);
      while (!backoff.isOver) yield Math.min(backoff.untilMs, context.ifLater(this.#deadlineMs));
      const refusal = this.#nodeId === null ? yield* this.#find() : null;
      if (refusal) return { error: refusal, ...uncertainty };
      const node = yield* this.#connect();
      const connection = node?.connection;
      if (!connection) continue;
      if (!node.speaks(request.api)) return { error: this.#missingApi(node, request.api), ...uncertainty };
      const response = yield* this.#call(node, request);
      const code = response ? (request.errorOf ?? errorOf)(response) : KafkaError.NETWORK_EXCEPTION;
      if (response && code === KafkaError.NONE) return { error: null, response, connection, ...uncertainty };
      uncertainty.unsure ||= mayHaveBeenCarriedOut(code);
      uncertainty.unanswered ||= !response;
      if (!response || MOVED.includes(code)) this.#nodeId = null;
      if (response) this.#lastError = this.#failureOf(code);
      if (this.#lastError && !isRetriable(code)) return { error: this.#lastError, ...uncertainty };
    }
    const message = `${this.label}: its coordinator did not carry out ${request.api.name} within deliveryTimeoutMs. Check the brokers.`;
    const error = becauseOf(failure('TIMEOUT', message), this.cluster.lastOutage ?? this.#lastError);
    return { error, ...uncertainty };
  }

  /** Returns a failure only if asking again is pointless. */
  *#find(): Flow<Failure | null> {
    const { context, cluster, key } = this;
    const sinceMs = context.nowMs;
    let answer = null as ResponseOf<typeof FindCoordinator> | null;
    let unsupported = null as Failure | null;
    const request = new AnyBrokerRequest(context, cluster, FindCoordinator, (node) => {
      if (!node.speaks(FindCoordinator)) {
        unsupported = this.#missingApi(node, FindCoordinator);
        return null;
      }
      return {
        body: { key, coordinatorKeys: [key], keyType: this.kind === 'group' ? 0 : 1 },
        onResponse: (response) => {
          answer = response;
        },
      };
    });
    while (answer === null) {
      const outage = cluster.outageSince(sinceMs);
      if (outage?.isHopeless) return outage.reason;
      if (context.nowMs >= this.#deadlineMs) return null;
      const nextMs = request.poll();
      if (unsupported) return unsupported;
      yield Math.min(nextMs, this.#deadlineMs);
    }
    const found = answer.coordinators[0] ?? answer;
    if (found.errorCode === KafkaError.NONE) {
      cluster.addBroker(found);
      this.#nodeId = found.nodeId;
      return null;
    }
    this.#lastError = brokerFailure(found.errorCode, this.label);
    return isRetriable(found.errorCode) ? null : this.#lastError;
  }

  *#connect(): Flow<BrokerNode | null> {
    const sinceMs = this.context.nowMs;
    while (this.#nodeId !== null && this.context.nowMs < this.#deadlineMs) {
      const node = this.cluster.nodeOf(this.#nodeId);
      if (node?.canSend) return node;
      const isSilent = node?.isConnecting && node.isSuspect && this.context.nowMs > sinceMs;
      if (!node || node.failedAtMs > sinceMs || isSilent) break;
      node.connect();
      yield this.#deadlineMs;
    }
    this.#nodeId = null;
    return null;
  }

  #failureOf(code: number): Failure {
    const isAboutOffsets = this.kind === 'group' && code === KafkaError.TOPIC_AUTHORIZATION_FAILED;
    return isAboutOffsets ? offsetsDenied(this.label) : brokerFailure(code, this.label);
  }

  #missingApi({ address }: BrokerNode, api: Api): Failure {
    return missingApi(address, api, api === AddOffsetsToTxn ? 'sendOffsets' : this.neededFor);
  }

  /** Returns null if no answer came. */
  *#call<A extends Api>(node: BrokerNode, request: CoordinatorRequest<A>): Flow<ResponseOf<A> | null> {
    let answer: ResponseOf<A> | null | undefined;
    node.send({
      api: request.api,
      version: node.versionOf(request.api, request.maxVersion),
      body: request.body,
      onResponse: (response) => {
        answer = response;
      },
      onLost: (reason) => {
        answer = null;
        this.#lastError = reason;
      },
    });
    while (answer === undefined && this.context.nowMs < this.#deadlineMs) yield this.#deadlineMs;
    return answer ?? null;
  }
}
