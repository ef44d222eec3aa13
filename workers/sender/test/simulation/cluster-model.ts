import { KafkaError } from '@millrace/protocol';
import { PartitionLog } from './partition-log';

export const SEED_HOST = 'seed';

/** The truth about brokers and topics, and what each broker says of it. */
export class ClusterModel {
  brokers = [];
  topics = new Map();
  /** Of deleted topics too. */
  logs = [];
  #byHost = new Map();
  #topicsMade = 0;

  constructor(world) {
    this.world = world;
  }

  /** `state` is 'up', 'frozen', 'down' (refuses connections) or 'unreachable' (ignores them). */
  addBroker(id) {
    const host = `broker-${this.#byHost.size}`;
    const broker = { id, host, state: 'up', links: new Set(), staleView: null, throttleMs: 0 };
    this.#byHost.set(host, broker);
    this.brokers.push(broker);
    return broker;
  }

  /** The seed's name leads to any broker, except one that is out of service for good. */
  resolve(host) {
    if (host !== SEED_HOST) return this.#byHost.get(host);
    return this.world.dice.pick(this.brokers.filter(({ isLost, state }) => !isLost || state === 'up'));
  }

  setState(broker, state) {
    broker.state = state;
    for (const link of [...broker.links]) {
      if (state === 'down') link.cut();
      else if (state === 'unreachable') link.silence();
      else link.serve();
    }
  }

  /** A broker that can be given work, if there is one. */
  pickWorking() {
    return this.world.dice.pick(this.brokers.filter(({ state, isLost }) => state === 'up' && !isLost));
  }

  createTopic(name, partitionCount, config) {
    const topic = { ...config, name, id: `id-${++this.#topicsMade}`, logs: [] };
    this.topics.set(name, topic);
    this.addPartitions(topic, partitionCount);
  }

  addPartitions(topic, count) {
    for (let added = 0; added < count; added++) {
      const log = new PartitionLog(this.world, topic, topic.logs.length, this.pickWorking());
      topic.logs.push(log);
      this.logs.push(log);
    }
  }

  get liveLogs() {
    return [...this.topics.values()].flatMap((topic) => topic.logs);
  }

  elect(log, leader) {
    log.leader = leader;
    log.leaderEpoch++;
  }

  view() {
    const topics = new Map();
    for (const { name, id, logs } of this.topics.values()) {
      const partitions = logs.map(({ index, leader, leaderEpoch }) => ({
        errorCode: leader ? KafkaError.NONE : KafkaError.LEADER_NOT_AVAILABLE,
        partitionIndex: index,
        leaderId: leader?.id ?? -1,
        leaderEpoch,
        replicaNodes: [],
        isrNodes: [],
      }));
      topics.set(name, { id, partitions });
    }
    return { brokers: this.brokers.filter(({ state }) => state !== 'down').map(endpointOf), topics };
  }

  metadata(broker, version, body) {
    const { weather, dice } = this.world;
    const view = broker.staleView ?? this.view();
    if (broker.staleView) this.world.count('stale metadata');
    if (weather.strikes('useless metadata')) {
      const errorCode = version >= 13 && dice.chance(0.5) ? KafkaError.REBOOTSTRAP_REQUIRED : KafkaError.NONE;
      return { errorCode, brokers: [], topics: [] };
    }
    const topics = body.topics.map(({ name }) => {
      const topic = view.topics.get(name);
      let errorCode = topic ? KafkaError.NONE : KafkaError.UNKNOWN_TOPIC_OR_PARTITION;
      if (this.topics.get(name)?.isDenied) errorCode = KafkaError.TOPIC_AUTHORIZATION_FAILED;
      else if (weather.strikes('topic error')) errorCode = dice.pick([3, 5, 72]);
      if (errorCode !== KafkaError.NONE) return { name, errorCode, topicId: null, partitions: [] };
      return { name, errorCode, topicId: version >= 10 ? topic.id : null, partitions: topic.partitions };
    });
    return { errorCode: KafkaError.NONE, clusterId: 'simulated', brokers: view.brokers, topics };
  }
}

export const endpointOf = ({ id, host }) => ({ nodeId: id, host, port: 9092 });
