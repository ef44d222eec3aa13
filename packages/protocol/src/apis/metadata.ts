import { defineApi } from '../api';
import { arrayOf, field } from '../struct';
import { array, boolean, int16, int32, string, uuid } from '../wire-types';

export const Metadata = defineApi({
  key: 3,
  name: 'Metadata',
  oldestVersion: 1,
  // Kafka 2.1 has version 7, but the mock cluster of librdkafka 2.0 stops here.
  minVersion: 2,
  maxVersion: 13,
  flexibleFrom: 9,
  request: {
    // Null asks for every topic, and an empty list for none.
    topics: arrayOf({ topicId: field(uuid, { since: 10 }), name: string.orNull }).orNull,
    allowAutoTopicCreation: field(boolean, { since: 4, default: true }),
    includeClusterAuthorizedOperations: field(boolean, { since: 8, until: 10 }),
    includeTopicAuthorizedOperations: field(boolean, { since: 8 }),
  },
  response: {
    throttleTimeMs: field(int32, { since: 3 }),
    brokers: arrayOf({ nodeId: int32, host: string, port: int32, rack: string.orNull }),
    clusterId: field(string.orNull, { since: 2 }),
    controllerId: int32,
    topics: arrayOf({
      errorCode: int16,
      name: string.orNull, // null only for an unknown topic that was asked for by id
      topicId: field(uuid, { since: 10 }),
      isInternal: boolean,
      partitions: arrayOf({
        errorCode: int16,
        partitionIndex: int32,
        leaderId: int32,
        leaderEpoch: field(int32, { since: 7, default: -1 }),
        replicaNodes: array(int32),
        isrNodes: array(int32),
        offlineReplicas: field(array(int32), { since: 5 }),
      }),
      topicAuthorizedOperations: field(int32, { since: 8, default: -(2 ** 31) }),
    }),
    clusterAuthorizedOperations: field(int32, { since: 8, until: 10, default: -(2 ** 31) }),
    errorCode: field(int16, { since: 13 }),
  },
});
