import { checkOptionNames } from './checks';
import { Cluster } from './cluster';
import { faultControls } from './faults';
import { BrokerNode } from './node';
import type { Partition, StoredBatch } from './partition';
import { Session } from './session';
import { resolveSettings } from './settings';
import { recordsOf } from './stored-records';
import type { Broker, BrokerOptions, StoredRecord } from './types';

/** Starts a small in-memory stand-in for Kafka on loopback. It runs on the calling thread's event loop. */
export async function startBroker(options: BrokerOptions = {}): Promise<Broker> {
  const settings = resolveSettings(options);
  const cluster = new Cluster(settings);
  const { nodes, store, coordinator } = cluster;
  for (const [name, partitions] of settings.topics) store.createTopic(name, partitions);

  async function close(): Promise<void> {
    coordinator.close();
    await Promise.all(nodes.map((node) => node.close()));
  }

  function read(
    topic: string,
    isVisible: (batch: StoredBatch, partition: Partition) => boolean,
  ): StoredRecord[] {
    return (store.topics.get(topic)?.partitions ?? []).flatMap((partition) =>
      [...partition.batchesFrom(0)]
        .filter((batch) => isVisible(batch, partition))
        .flatMap((batch) => recordsOf(partition, batch)),
    );
  }

  try {
    for (let id = 1; id <= settings.brokers; id++) {
      const node: BrokerNode = new BrokerNode(id, (socket) => new Session(socket, node, cluster).serve());
      await node.listen(settings.port === 0 ? 0 : settings.port + id - 1);
      nodes.push(node);
    }
  } catch (error) {
    await close();
    throw error;
  }

  return {
    address: nodes.map(({ endpoint }) => `${endpoint.host}:${endpoint.port}`).join(','),
    faults: faultControls(cluster),
    records: (topic) => read(topic, () => true),
    committedRecords: (topic) =>
      read(
        topic,
        ({ baseOffset, transaction }, { lastStableOffset }) =>
          baseOffset < lastStableOffset && transaction?.state !== 'aborted',
      ),
    committedOffsets: (groupId) =>
      [...(coordinator.groups.get(groupId)?.values() ?? [])].map((offset) => ({ ...offset })),
    createTopic(topic, topicOptions = {}) {
      checkOptionNames('createTopic', topicOptions, ['partitions']);
      store.createTopic(topic, topicOptions.partitions ?? settings.partitions);
    },
    stats: () => ({ ...store.counts, connections: nodes.reduce((sum, node) => sum + node.sockets.size, 0) }),
    close,
    [Symbol.asyncDispose]: close,
  };
}
