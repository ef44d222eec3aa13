import { type BrokerAddress, type BrokerStatus, type Failure, formatAddress } from '@millrace/contract';
import type { Api } from '@millrace/protocol';
import { BrokerNode, type Call, SUSPECT_AFTER_MS } from './broker-node';
import { Backoff, type Context } from './context';

export interface BrokerEndpoint extends BrokerAddress {
  nodeId: number;
}

/** So many connections give enough views of the cluster to get past a stale one. */
const ENOUGH_OPINIONS = 3;
const SKIPPED_TURNS = 0.15;

/** The brokers and the seed addresses. A seed that is also a broker's address is the same node. */
export class Cluster {
  readonly #byAddress = new Map<string, BrokerNode>();
  readonly #byId = new Map<number, BrokerNode>();
  readonly #seeds: BrokerNode[];

  constructor(private readonly context: Context) {
    this.#seeds = context.settings.brokers.map((address) => this.#nodeAt(address));
  }

  nodeOf(id: number): BrokerNode | undefined {
    return this.#byId.get(id);
  }

  addBroker({ nodeId, host, port }: BrokerEndpoint): BrokerNode {
    const node = this.#nodeAt({ host, port });
    this.#byId.set(nodeId, node);
    return node;
  }

  replaceBrokers(brokers: readonly BrokerEndpoint[]): void {
    this.#byId.clear();
    for (const broker of brokers) this.addBroker(broker);
    const listed = new Set(this.#byId.values());
    for (const [address, node] of this.#byAddress) {
      if (listed.has(node) || node.inFlight > 0) continue;
      node.disconnect();
      if (!this.#seeds.includes(node)) this.#byAddress.delete(address);
    }
  }

  /** A node for a request that any broker can answer, or null while one is being connected. */
  anyNode(acceptSuspect: boolean): BrokerNode | null {
    const candidates = this.#candidates();
    const trusted = candidates.filter((node) => !node.isSuspect);
    if (!trusted.some((node) => node.link || node.isConnecting)) {
      const idle = trusted.filter((node) => node.backoff.isOver);
      leastBy(idle, (node) => node.failedAtMs)?.connect();
    }
    const mayAskSuspects = acceptSuspect && !trusted.some((node) => node.link || node.isConnecting);
    const free = (mayAskSuspects ? candidates : trusted).filter((node) => node.canSend);
    // In turn, because a broker that is cut off from its controller answers promptly and wrongly.
    // Now and then a turn is skipped, or topics that take turns too would each always meet the same broker.
    free.sort((one, other) => one.askedAtMs - other.askedAtMs || 0);
    const skipsTurn = free.length > 1 && this.context.host.random() < SKIPPED_TURNS;
    return free[skipsTurn ? 1 : 0] ?? null;
  }

  /** For when answers have not helped: connects to one more broker or seed, which the next question goes to. */
  seekSecondOpinion(): void {
    const brokers = [...this.#byId.values()];
    // A seed may be another name for a broker, whose opinion would then count twice.
    const needsSeeds = brokers.filter((node) => node.link).length < 2;
    const nodes = needsSeeds ? [...new Set([...brokers, ...this.#seeds])] : brokers;
    const idle = nodes.filter((node) => !node.link && !node.isConnecting);
    if (nodes.length - idle.length < ENOUGH_OPINIONS) leastBy(idle, (node) => node.dialledAtMs)?.connect();
  }

  /** Why no address has worked since `sinceMs`, or null if one still may. A refusal outranks other causes. */
  outageSince(sinceMs: number): { reason: Failure; refused: boolean } | null {
    const nodes = [...this.#byId.values(), ...this.#seeds];
    if (nodes.some((node) => node.link)) return null;
    const refusing = nodes.find((node) => node.refused && !node.isConnecting && !node.backoff.isOver);
    const allFailed = nodes.every(
      (node) => node.failedAtMs >= sinceMs || (node.refused && !node.backoff.isOver),
    );
    const reason = (refusing ?? nodes[0]).lastFailure;
    if (!reason || !(allFailed || (refusing && reason.code === 'AUTHENTICATION_FAILED'))) return null;
    return { reason, refused: refusing !== undefined };
  }

  /** The latest connection failure, unless some broker is answering. */
  get lastOutage(): Failure | null {
    const nodes = [...this.#byAddress.values()];
    if (nodes.some((node) => node.link && !node.isSuspect)) return null;
    return leastBy(nodes, (node) => -node.failedAtMs)?.lastFailure ?? null;
  }

  checkTimeouts(): void {
    for (const node of this.#byAddress.values()) node.checkTimeout();
  }

  statuses(): BrokerStatus[] {
    return [...this.#byId].map(([id, node]) => ({
      id,
      ...node.address,
      state: node.state,
      requestsInFlight: node.inFlight,
    }));
  }

  disconnectAll(): void {
    for (const node of this.#byAddress.values()) node.disconnect();
  }

  /** The seeds, whose names are looked up afresh, are dialled only while no known broker is well. */
  #candidates(): BrokerNode[] {
    const brokers = [...this.#byId.values()];
    const anyIsWell = brokers.some((node) => !node.isSuspect && (node.link || !node.isDown));
    return [...new Set([...brokers, ...this.#seeds.filter((node) => node.link || !anyIsWell)])];
  }

  #nodeAt(address: BrokerAddress): BrokerNode {
    const key = formatAddress(address);
    const node = this.#byAddress.get(key) ?? new BrokerNode(this.context, address);
    this.#byAddress.set(key, node);
    return node;
  }
}

function leastBy<T>(items: T[], measure: (item: T) => number): T | undefined {
  return items.reduce<T | undefined>(
    (least, item) => (least === undefined || measure(item) < measure(least) ? item : least),
    undefined,
  );
}

/** A question for any broker. If one is slow to answer, another is asked too, so a frozen broker delays little. */
export class Inquiry {
  readonly backoff: Backoff;
  #unanswered = new Set<object>();
  #askAnotherAtMs = 0;

  constructor(
    private readonly context: Context,
    private readonly cluster: Cluster,
  ) {
    this.backoff = new Backoff(context);
  }

  /** Call on every poll for as long as the answer is wanted. Only the first answer to come is passed on. */
  pursue<A extends Api>(prepare: (node: BrokerNode) => Pick<Call<A>, 'api' | 'body' | 'onResponse'>): void {
    const { context } = this;
    const isRepeat = this.#unanswered.size > 0;
    if (!this.backoff.isOver || (isRepeat && !context.reached(this.#askAnotherAtMs))) return;
    const node = this.cluster.anyNode(!isRepeat);
    if (!node) return;
    node.askedAtMs = context.nowMs;
    const question = prepare(node);
    this.#unanswered.add(question);
    this.#askAnotherAtMs = context.nowMs + SUSPECT_AFTER_MS;
    node.send({
      api: question.api,
      version: node.versionOf(question.api),
      body: question.body,
      onResponse: (response) => {
        if (!this.#unanswered.has(question)) return;
        this.#unanswered.clear();
        question.onResponse?.(response);
      },
      onLost: () => {
        if (this.#unanswered.delete(question)) this.backoff.fail();
      },
    });
  }
}
