import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { readFrames } from './record-frames.js';

const base64 = (bytes) => (bytes == null ? null : Buffer.from(bytes).toString('base64'));
const withAclDefaults = (acl) => ({ type: 'topic', operation: 'all', permission: 'allow', ...acl });

/**
 * Kafka's own Java admin client, consumer and producer, pointed at one cluster.
 * `description` is plain data, so another process can make a client of its own from it.
 */
export function kafkaClient(description) {
  async function post(command, body) {
    const target = { host: '127.0.0.1', port: description.toolPort, path: `/${command}`, agent: false };
    const [response] = await once(
      request({ ...target, method: 'POST' }).end(JSON.stringify(body)),
      'response',
    );
    if (response.statusCode !== 200) throw new Error(`Kafka's ${command} failed: ${await json(response)}`);
    return response;
  }
  const call = async (command, body) => json(await post(command, body));

  /** Calls `onRecord` with `{ partition, offset, timestamp, key, value, headers }`, up to the topic's end. */
  async function scan(topic, onRecord, { readCommitted = false } = {}) {
    if (await readFrames(await post('read', { topic, readCommitted }), onRecord)) return;
    throw new Error(
      `The Java consumer could not read "${topic}" to its end. See the tool.log in ${description.directory}.`,
    );
  }

  return {
    ...description,
    scan,
    /** Every record, by partition and then by offset. */
    async read(topic, options) {
      const records = [];
      await scan(topic, (record) => records.push(record), options);
      return records.sort((a, b) => a.partition - b.partition || a.offset - b.offset);
    },
    /** Resolves to the topic's name once every partition has a working leader. */
    async createTopic({
      name = `topic-${randomUUID()}`,
      partitions = 1,
      replicas = description.nodeCount,
      config = {},
    } = {}) {
      await call('createTopic', { topic: name, partitions, replicas, config });
      return name;
    },
    deleteTopic: (topic) => call('deleteTopic', { topic }),
    addPartitions: (topic, total) => call('addPartitions', { topic, total }),
    configureTopic: (topic, config) => call('configureTopic', { topic, config }),
    /** Hands each partition to its next replica, with every node running. */
    moveLeaders: (topic) => call('moveLeaders', { topic }),
    limitProducer: (clientId, bytesPerSecond) => call('limitProducer', { clientId, bytesPerSecond }),
    /** For how many producers the topic's first partition holds sequence numbers. */
    rememberedProducers: (topic) => call('rememberedProducers', { topic }),
    /** `{ id, leader, replicas, inSyncReplicas }` for each partition. */
    describeTopic: (topic) => call('describeTopic', { topic }),
    endOffsets: (topic) => call('endOffsets', { topic }),
    /** `{ topic, partition, offset, metadata }` for each offset that the group has committed. */
    committedOffsets: (groupId) => call('committedOffsets', { groupId }),
    /** An ACL is `{ principal: 'User:ann', name, type, operation, permission }`, in Kafka's own words. */
    createAcl: (acl) => call('createAcl', withAclDefaults(acl)),
    deleteAcl: (acl) => call('deleteAcl', withAclDefaults(acl)),
    /** Sends `{ key, value }` records with the Java producer. Resolves to each one's `{ partition, offset }`. */
    produce: (topic, records) =>
      call('produce', {
        topic,
        records: records.map(({ key, value }) => ({ key: base64(key), value: base64(value) })),
      }),
  };
}
