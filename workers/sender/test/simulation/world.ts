import { SenderCore } from '../../src/core/sender-core';
import { Accumulator } from './accumulator';
import { Clock } from './clock';
import { ClusterModel, SEED_HOST } from './cluster-model';
import { CoordinatorModel } from './coordinator-model';
import { SimulatedLink } from './link';
import { Weather } from './weather';

const MAX_EVENTS = 300_000;

/** The real core, and a model of all that surrounds it. */
export class World {
  clock = new Clock();
  isPolling = false;
  /** Something happened after which the producer may rightly refuse to go on. */
  mayBeFatal = false;
  /** Requests of ended connections that are still on their way. */
  lateRequests = new Set();
  /** Requests sent until this time are never late. */
  punctualUntilMs = -1;
  /** By topic name and partition, so that it outlasts a topic that is created again. */
  lanes = new Map();
  /** For each topic that was created again, the fewest partitions that it has had. */
  fewestPartitions = new Map();
  #isAwake = false;
  #timerAtMs = Infinity;

  constructor(plan, dice, { tally = new Map(), onTrace } = {}) {
    this.plan = plan;
    this.dice = dice;
    this.tally = tally;
    this.trace = onTrace && ((line) => onTrace(`${this.clock.nowMs.toFixed(1).padStart(9)} ${line}`));
    this.release = plan.release;
    this.weather = new Weather(this);
    this.accumulator = new Accumulator(this);
    this.coordinator = new CoordinatorModel(this);
    this.cluster = new ClusterModel(this);
    for (let id = 1; id <= plan.brokerCount; id++) this.cluster.addBroker(id);
    for (const { name, partitionCount, config } of plan.topics)
      this.cluster.createTopic(name, partitionCount, config);
    /** The brokers that coordinate the group and the transactional id. */
    this.seats = [this.cluster.pickWorking(), this.cluster.pickWorking()];
    const hosts = [
      ...this.cluster.brokers.slice(0, plan.brokersAmongSeeds).map(({ host }) => host),
      SEED_HOST,
    ];
    this.settings = { ...plan.settings, brokers: hosts.map((host) => ({ host, port: 9092 })) };
    this.core = new SenderCore(this.settings, {
      connect: (address, events) => new SimulatedLink(this, address, events),
      wake: () => this.wake(),
      random: () => dice.next(),
      takeOpenBatch: (partition) => this.accumulator.take(partition),
      onTopicChanged() {},
      onHealthChanged() {},
      onRetry() {},
      onProblem: ({ message }) => this.trace?.(`problem: ${message}`),
      log: (_level, message) => this.trace?.(message),
    });
  }

  laneOf(topic, index) {
    const name = `${topic}/${index}`;
    if (!this.lanes.has(name)) this.lanes.set(name, { name, topic, index, records: [], lastDeliveredId: -1 });
    return this.lanes.get(name);
  }

  /** A broker that has lost its state cannot refuse a late request, and no client can take one back. */
  dropLateRequests() {
    this.lateRequests.clear();
    this.punctualUntilMs = this.clock.nowMs;
  }

  latencyMs() {
    return this.plan.latencyMs * (0.5 + this.dice.next());
  }

  count(situation) {
    this.tally.set(situation, (this.tally.get(situation) ?? 0) + 1);
  }

  require(condition, violation) {
    if (!condition) throw new Error(`${violation} (at ${Math.round(this.clock.nowMs)} ms).`);
  }

  /** The core is polled only when it has asked, so a timer that it forgets shows as a stall. */
  wake() {
    if (this.#isAwake) return;
    this.#isAwake = true;
    this.clock.after(0, this.#poll);
  }

  /** Runs until nothing is left to happen, which takes an idle core that sets no timer. */
  run() {
    for (let events = 0; !this.clock.isIdle; events++) {
      this.require(events < MAX_EVENTS, 'The sender never comes to rest');
      this.clock.step();
    }
  }

  #poll = () => {
    const { clock } = this;
    this.#isAwake = false;
    this.isPolling = true;
    const nextMs = this.core.poll(clock.nowMs);
    this.isPolling = false;
    if (nextMs >= this.#timerAtMs) return;
    this.#timerAtMs = nextMs;
    clock.at(nextMs, () => {
      if (this.#timerAtMs !== nextMs) return;
      this.#timerAtMs = Infinity;
      this.wake();
    });
  };
}
