import { type BrokerAddress, type BrokerStatus, type Failure, formatAddress } from '@millrace/contract';
import { KafkaError } from '@millrace/protocol';
import { BrokerNode } from './broker-node';
import type { Context } from './context';

export interface BrokerEndpoint extends BrokerAddress {
  nodeId: number;
  rack?: string | null;
}

/** With this many brokers to ask, one that has a stale view of the cluster cannot hold us up. */
const ENOUGH_CONNECTIONS = 3;
const SKIPPED_TURN_SHARE = 0.15;

/** The brokers and the seed addresses. A seed that is also a broker's address is the same node. */
export class Cluster {
  /** It rises whenever what `statuses` says of a broker's state may have changed. */
  revision = 0;
  readonly #byAddress = new Map<string, BrokerNode>();
  readonly #byId = new Map<number, BrokerNode>();
  readonly #seeds: BrokerNode[];
  #haveBrokersChanged = false;
  /** Some broker has accepted our login, perhaps one that has since left the cluster. */
  #hasLoggedIn = false;

  constructor(private readonly context: Context) {
    this.#seeds = context.settings.brokers.map((address) => this.#nodeAt(address));
  }

  nodeOf(id: number): BrokerNode | undefined {
    return this.#byId.get(id);
  }

  addBroker({ nodeId, host, port, rack }: BrokerEndpoint): void {
    const node = this.#nodeAt({ host, port });
    if (rack !== undefined) node.rack = rack;
    this.#haveBrokersChanged ||= this.#byId.get(nodeId) !== node;
    this.#byId.set(nodeId, node);
  }

  replaceBrokers(brokers: readonly BrokerEndpoint[]): void {
    const ids = new Set(brokers.map(({ nodeId }) => nodeId));
    for (const id of this.#byId.keys()) if (!ids.has(id)) this.#haveBrokersChanged = this.#byId.delete(id);
    for (const broker of brokers) this.addBroker(broker);
    this.#hasLoggedIn = true;
    const listed = new Set(this.#byId.values());
    for (const [address, node] of this.#byAddress) {
      if (listed.has(node) || node.inFlight > 0) continue;
      node.disconnect();
      if (!this.#seeds.includes(node)) this.#byAddress.delete(address);
    }
  }

  /** Picks a node for a request that any broker can answer. If none is ready, it dials one and returns null. */
  chooseNode(acceptSuspect: boolean): BrokerNode | null {
    const candidates = this.#candidates();
    const trusted = candidates.filter((node) => !node.isSuspect);
    if (!trusted.some((node) => node.connection || node.isConnecting)) {
      const idle = trusted.filter((node) => node.backoff.isOver);
      leastBy(idle, (node) => node.failedAtMs)?.connect();
    }
    const mayAskSuspects = acceptSuspect && !trusted.some((node) => node.connection || node.isConnecting);
    const free = (mayAskSuspects ? candidates : trusted).filter((node) => node.canSend);
    // Brokers take turns, because one that is cut off from its controller answers promptly and wrongly.
    // A turn is skipped now and then. Otherwise two topics that are asked for alternately would each keep one broker.
    free.sort((one, other) => one.askedAtMs - other.askedAtMs || 0);
    const skipsTurn = free.length > 1 && this.context.host.random() < SKIPPED_TURN_SHARE;
    return free[skipsTurn ? 1 : 0] ?? null;
  }

  /** Connects to one more broker or seed, which gets the next request. It is for when answers have not helped. */
  connectToAnother(): void {
    const brokers = [...this.#byId.values()];
    // A seed may be another name for a broker, whose view would then count twice.
    const needsSeeds = brokers.filter((node) => node.connection).length < 2;
    const nodes = needsSeeds ? [...new Set([...brokers, ...this.#seeds])] : brokers;
    const idle = nodes.filter((node) => !node.connection && !node.isConnecting);
    if (nodes.length - idle.length < ENOUGH_CONNECTIONS) leastBy(idle, (node) => node.dialledAtMs)?.connect();
  }

  /**
   * Whether a node's refusal should fail records at once. A login that once worked may work again, as while a
   * password is being changed. Credentials hold for the whole cluster, so any broker's acceptance shows that.
   */
  isHopeless(node: BrokerNode): boolean {
    if (!node.isRefusing || node.hasBeenReady) return false;
    return !(this.#hasLoggedIn && node.lastFailure?.kafkaCode === KafkaError.SASL_AUTHENTICATION_FAILED);
  }

  /** Why no address has worked since `sinceMs`, or null if one still may. A refusal outranks other causes. */
  outageSince(sinceMs: number): { reason: Failure; isHopeless: boolean } | null {
    const nodes = [...this.#byId.values(), ...this.#seeds];
    if (nodes.some((node) => node.connection)) return null;
    const refusing = nodes.find((node) => node.isRefusing && !node.isConnecting);
    const allFailed = nodes.every((node) => node.failedAtMs >= sinceMs || node.isRefusing);
    const reason = (refusing ?? nodes[0]).lastFailure;
    if (!reason || !(allFailed || (refusing && reason.code === 'AUTHENTICATION_FAILED'))) return null;
    return { reason, isHopeless: refusing !== undefined && this.isHopeless(refusing) };
  }

  /** The latest connection failure, unless some broker is answering. */
  get lastOutage(): Failure | null {
    const nodes = [...this.#byAddress.values()];
    if (nodes.some((node) => node.connection && !node.isSuspect)) return null;
    const silent = nodes.find((node) => node.isSuspect);
    return leastBy(nodes, (node) => -node.failedAtMs)?.lastFailure ?? silent?.silence ?? null;
  }

  /**
   * Drops silent connections. Returns whether the list of brokers, or the condition of any, has changed since the
   * last call. It looks at the nodes only if one has had an event, or the time of a change has come.
   */
  takeChanges(): boolean {
    const { context } = this;
    if (context.nowMs < context.nodesDueAtMs && !this.#haveBrokersChanged) return false;
    let hasChanged = this.#haveBrokersChanged;
    let dueAtMs = Infinity;
    this.#haveBrokersChanged = false;
    for (const node of this.#byAddress.values()) {
      node.dropIfSilent();
      const { condition } = node;
      hasChanged ||= condition !== node.seenCondition;
      node.seenCondition = condition;
      dueAtMs = Math.min(dueAtMs, node.nextChangeAtMs);
    }
    context.nodesDueAtMs = dueAtMs;
    this.revision++;
    return hasChanged;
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
    const anyIsWell = brokers.some((node) => !node.isSuspect && (node.connection || !node.isDown));
    return [...new Set([...brokers, ...this.#seeds.filter((node) => node.connection || !anyIsWell)])];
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
