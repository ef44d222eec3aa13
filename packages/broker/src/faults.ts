import { inspect } from 'node:util';
import { KafkaError, type KafkaErrorName } from '@millrace/protocol';
import { checkBoolean, checkInteger, checkOptionNames, checkTopicName, invalid } from './checks';
import type { Cluster } from './cluster';
import type { BrokerNode } from './node';
import { NO_LEADER } from './partition';
import type { Topic } from './store';
import type { BrokerFaults } from './types';

/** The user's controls: they check their arguments, and change the cluster or its fault plan. */
export function faultControls({ nodes, store, faultPlan }: Cluster): BrokerFaults {
  const checkNode = (node: number): number => checkInteger('node', node, 1, nodes.length);
  const select = (node?: number): BrokerNode[] => (node === undefined ? nodes : [nodes[checkNode(node) - 1]]);

  function existing(name: string): Topic {
    const topic = store.topics.get(name);
    if (!topic) throw invalid(`There is no topic ${inspect(name)}. Create it first, with createTopic().`);
    return topic;
  }

  return {
    pause(node) {
      for (const each of select(node)) each.pause();
    },
    resume(node) {
      for (const each of select(node)) each.resume();
    },
    disconnect(node) {
      for (const each of select(node)) each.disconnect();
    },
    failProduce(fault) {
      checkOptionNames('failProduce', fault, ['error', 'topic', 'partition', 'times', 'afterAppend']);
      faultPlan.failures.add({
        ...triggerOf(fault),
        errorCode: errorCodeOf(fault.error),
        afterAppend: checkBoolean('afterAppend', fault.afterAppend ?? false),
      });
    },
    dropReplies(fault = {}) {
      checkOptionNames('dropReplies', fault, ['topic', 'times', 'silently']);
      faultPlan.lostReplies.add({
        ...triggerOf(fault),
        silently: checkBoolean('silently', fault.silently ?? false),
      });
    },
    throttle(ms) {
      faultPlan.throttleMs = checkInteger('ms', ms, 0, 2 ** 31 - 1);
    },
    clear() {
      faultPlan.clear();
      for (const node of nodes) node.resume();
    },
    moveLeader(topic, index, node) {
      const { partitions } = existing(topic);
      const partition = partitions[checkInteger('partition', index, 0, partitions.length - 1)];
      partition.leaderId = node === null ? NO_LEADER : checkNode(node);
      partition.leaderEpoch++;
    },
    deleteTopic: (topic) => store.deleteTopic(existing(topic)),
    addPartitions: (topic, count) => store.addPartitions(existing(topic), count),
    forgetProducers() {
      for (const { partitions } of store.topics.values()) {
        for (const { producers } of partitions) producers.clear();
      }
    },
  };
}

function triggerOf({ topic, partition, times = 1 }: { topic?: string; partition?: number; times?: number }) {
  if (topic !== undefined) checkTopicName(topic);
  if (partition !== undefined) checkInteger('partition', partition, 0);
  if (times !== Infinity) checkInteger('times', times, 1);
  return { topic, partition, times };
}

function errorCodeOf(error: string | number): number {
  const isName = typeof error === 'string' && Object.hasOwn(KafkaError, error);
  const code = isName ? KafkaError[error as KafkaErrorName] : error;
  if (typeof code === 'number' && code !== KafkaError.NONE)
    return checkInteger('error', code, -1, 2 ** 15 - 1);
  throw invalid(
    `error must be Kafka's name or number for one, such as 'NOT_ENOUGH_REPLICAS', not ${inspect(error)}.`,
  );
}
