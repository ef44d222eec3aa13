import { BufferPool } from '@millrace/codecs';
import { crc32cOfParts } from '@millrace/protocol';
import { Arena, Control, SenderArena, WakeReason } from '@millrace/shared-memory';
import { Sender } from '../../src/batches/sender';
import { Application } from './application';
import { Clock } from './clock';
import { ClusterModel, SEED_HOST } from './cluster-model';
import { SimulatedCodec } from './codec';
import { CoordinatorModel } from './coordinator-model';
import { SimulatedLink } from './link';
import { EPOCH_MS } from './thread';
import { Weather } from './weather';

const MAX_EVENTS = 300_000;

/** The real arena and sender, and a model of all that surrounds them. */
export class World {
  clock = new Clock();
  hasExited = false;
  /** Something happened after which the producer may rightly refuse to go on. */
  mayBeFatal = false;
  /** Requests of ended connections that are still on their way. */
  lateRequests = new Set();
  isServingLate = false;
  /** Requests sent until this time are never late. */
  punctualUntilMs = -1;
  /** By topic name and partition, so that it outlasts a topic that is created again. */
  lanes = new Map();
  /** For each topic that was created again, the fewest partitions that it has had. */
  fewestPartitions = new Map();
  /** The connections of the running process. */
  links = new Set();
  /** Counts the processes that have ended. What an earlier one has left on the clock does nothing. */
  restarts = 0;
  /** How far the sender's wall clock is ahead of the brokers'. */
  wallClockErrorMs = 0;
  #isAwake = false;
  #timerAtMs = Infinity;

  constructor(plan, dice, { tally = new Map(), onTrace, createDisk } = {}) {
    this.plan = plan;
    this.dice = dice;
    this.tally = tally;
    this.trace = onTrace && ((line) => onTrace(`${this.clock.nowMs.toFixed(1).padStart(9)} ${line}`));
    this.release = plan.release;
    this.wallClockErrorMs = plan.wallClockErrorMs ?? 0;
    this.weather = new Weather(this);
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
    this.codec = new SimulatedCodec(this);
    this.application = new Application(this);
    this.disk = createDisk?.(this) ?? null;
    this.#startProcess();
  }

  /** The process ends where it is, and another starts with nothing but the disk. */
  restart() {
    this.restarts++;
    for (const link of this.links) link.destroy();
    this.links.clear();
    this.hasExited = false;
    this.#timerAtMs = Infinity;
    this.#startProcess();
  }

  #startProcess() {
    const { plan, dice, restarts } = this;
    this.arena = Arena.create(plan.arenaBytes);
    this.application.start();
    const { port } = this.application.creator;
    this.senderArena = new SenderArena(this.arena.buffer);
    this.sender = new Sender(this.senderArena, this.settings, port, {
      crc: this.disk ? crc32cOfParts : () => 0,
      disk: this.disk,
      buffers: new BufferPool(1e6),
      compressor: this.codec,
      status: {
        note: ({ message }) => this.trace?.(`problem: ${message}`),
        log: (_level, message) => this.trace?.(message),
        publish() {},
        hasLog: true,
      },
      connect: (address, events) => {
        const link = new SimulatedLink(this, address, events);
        this.links.add(link);
        return link;
      },
      nowMs: () => this.clock.nowMs,
      dateMs: () => EPOCH_MS + this.clock.nowMs + this.wallClockErrorMs,
      random: () => dice.next(),
      wake: () => this.wake(),
      wakeNow: () => this.wake(),
      afterPendingEvents: (action) => this.clock.after(0, action),
      exit: () => {
        this.hasExited ||= restarts === this.restarts;
      },
    });
    this.core = this.sender.parts.core;
    for (let thread = 1; thread < plan.threadCount; thread++) this.application.startThread();
  }

  laneOf(topic, index) {
    const name = `${topic}/${index}`;
    if (!this.lanes.has(name)) this.lanes.set(name, { name, topic, index, records: [] });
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

  /** The sender steps only when it has asked to, so a timer or a wake-up that it misses shows as a stall. */
  wake() {
    if (this.#isAwake) return;
    this.#isAwake = true;
    this.clock.after(0, this.#step);
  }

  /** Wakes the sender if a writer has given it a reason that it listens for. */
  hearWakeUps() {
    const reasons = this.sender.isStepDueSoon ? WakeReason.urgent : WakeReason.urgent | WakeReason.opened;
    if (this.arena.words[Control.wakeUp] & reasons) this.wake();
  }

  /** Runs until nothing is left to happen, which takes an idle sender that sets no timer, and then closes. */
  run() {
    this.#runUntilIdle();
    this.application.close(Infinity);
    this.#runUntilIdle();
  }

  #runUntilIdle() {
    for (let events = 0; !this.clock.isIdle; events++) {
      this.require(events < MAX_EVENTS, 'The sender never comes to rest');
      this.clock.step();
    }
  }

  #step = () => {
    const { clock } = this;
    this.#isAwake = false;
    if (this.hasExited) return;
    const nextMs = this.sender.step();
    this.hearWakeUps();
    if (nextMs >= this.#timerAtMs) return;
    this.#timerAtMs = nextMs;
    clock.at(nextMs, () => {
      if (this.#timerAtMs !== nextMs) return;
      this.#timerAtMs = Infinity;
      this.wake();
    });
  };
}
