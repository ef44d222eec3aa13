import { SenderCore } from '../src/core/sender-core';

const ALL_VERSIONS = [
  [0, 12],
  [3, 12],
  [10, 3],
  [22, 4],
  [24, 3],
  [25, 3],
  [26, 3],
  [28, 3],
];

/**
 * The core alone, on a clock that the test moves, with two brokers that answer at once unless they are held.
 * Broker 1 is the seed. Even partitions are led by broker 1, and odd ones by broker 2.
 */
export class CoreRig {
  nowMs = 0;
  versions = new Map(ALL_VERSIONS);
  /** Partition counts by name. */
  topics = new Map([['a', 2]]);
  /** The ids of brokers whose requests wait in `connection.held`. */
  silent = new Set();
  /** While this is set, new connections end with it. */
  loginRefusal = null;
  connections = [];
  problems = [];
  metadataRequests = 0;
  /** Each batch that was sent: its topic, partition and sequence fields. */
  sent = [];
  #events = [];
  #isAwake = false;
  #nextPollMs = Infinity;
  #lastProducerId = 0n;
  #epoch = 0;

  constructor(settings = {}) {
    const defaults = { acks: -1, idempotent: true, lingerMs: 0, maxRequestBytes: 1e6, transactionalId: null };
    const timeouts = { requestTimeoutMs: 30_000, deliveryTimeoutMs: 120_000, metadataMaxAgeMs: 300_000 };
    this.core = new SenderCore(
      { brokers: [{ host: 'broker', port: 1 }], ...defaults, ...timeouts, ...settings },
      {
        connect: ({ port }, events) => this.#connect(port, events),
        wake: () => {
          this.#isAwake = true;
        },
        random: () => 0.5,
        dateMs: () => this.nowMs,
        maySend: () => true,
        onProblem: ({ message }) => this.problems.push(message),
        ...Object.fromEntries(
          ['takeOpenBatch', 'onMetadata', 'onHealthChanged', 'onDelayed', 'onStalled', 'onRetry', 'log'].map(
            (name) => [name, () => {}],
          ),
        ),
      },
    );
  }

  poll() {
    for (const event of this.#events.splice(0)) event();
    this.#isAwake = false;
    this.#nextPollMs = this.core.poll(this.nowMs);
  }

  /** Polls whenever the core asks for it, until so much time has passed. */
  run(durationMs = 0) {
    const endMs = this.nowMs + durationMs;
    for (this.poll(); this.#isAwake || this.#events.length > 0 || this.#nextPollMs <= endMs; this.poll()) {
      if (!this.#isAwake && this.#events.length === 0) this.nowMs = this.#nextPollMs;
    }
    this.nowMs = endMs;
  }

  /** Returns an object whose `outcome` becomes 'done' or the failure. */
  call(start) {
    const call = { outcome: null };
    start((error) => {
      call.outcome = error ?? 'done';
    });
    this.run();
    return call;
  }

  describe(name) {
    return this.call((done) => this.core.metadata.describe(name, done));
  }

  /** Returns the batch, whose `outcome` becomes 'done' or the failure. */
  enqueue(name, index, recordCount = 1) {
    const batch = {
      recordCount,
      byteLength: 10,
      createdAtMs: this.nowMs,
      maxTimestamp: this.nowMs,
      ready: true,
      outcome: null,
    };
    batch.lend = (sequence) => [this.sent.push({ name, index, ...sequence })];
    batch.giveBack = () => {};
    batch.deliver = () => Object.assign(batch, { outcome: 'done' });
    batch.fail = (outcome) => Object.assign(batch, { outcome });
    this.core.enqueue(this.core.metadata.topic(name).partitions[index], batch);
    return batch;
  }

  send(name, index) {
    const batch = this.enqueue(name, index);
    this.run();
    return batch;
  }

  #connect(id, events) {
    const connection = {
      id,
      versions: this.versions,
      finalizedFeatures: new Map(),
      events,
      held: [],
      isOpen: true,
      request: (api, _version, body, { onResponse }) => {
        const answer = () => onResponse({ errorCode: 0, ...this.#answer(api.name, body) });
        (this.silent.has(id) ? connection.held : this.#events).push(answer);
      },
      destroy: () => Object.assign(connection, { isOpen: false }),
      cut: () => events.onClose({ code: 'CONNECTION_FAILED', message: 'It hung up.' }, false),
    };
    this.connections.push(connection);
    this.#events.push(() => (this.loginRefusal ? events.onClose(this.loginRefusal, true) : events.onReady()));
    return connection;
  }

  #answer(api, body) {
    const brokers = [1, 2].map((id) => ({ nodeId: id, host: 'broker', port: id, rack: `rack ${id}` }));
    const errorCodeOf = (name) => (this.topics.has(name) ? 0 : 3);
    if (api === 'FindCoordinator') return { coordinators: [], ...brokers[0] };
    if (api === 'AddPartitionsToTxn') return { resultsByTopicV3AndBelow: [] };
    if (api === 'InitProducerId' && body.transactionalId)
      return { producerId: 1n, producerEpoch: this.#epoch++ };
    if (api === 'InitProducerId') return { producerId: ++this.#lastProducerId, producerEpoch: 0 };
    if (api === 'Metadata') {
      this.metadataRequests++;
      const partition = (_, index) => ({ partitionIndex: index, leaderId: 1 + (index % 2), leaderEpoch: 0 });
      const topics = body.topics.map(({ name }) => {
        const partitions = Array.from({ length: this.topics.get(name) ?? 0 }, partition);
        return { name, topicId: null, errorCode: errorCodeOf(name), partitions };
      });
      return { brokers, clusterId: 'rig', topics };
    }
    const responses = body.topicData?.map(({ name, partitionData }) => {
      const answer = { errorCode: errorCodeOf(name), baseOffset: 0, recordErrors: [], currentLeader: {} };
      return { name, partitionResponses: partitionData.map(({ index }) => ({ index, ...answer })) };
    });
    return { nodeEndpoints: [], responses };
  }
}
