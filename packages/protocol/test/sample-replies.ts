// For each API, a reply with the fields of all versions and something in every array.
const topicId = '0123456789abcdef0123456789abcdef';
const node = { nodeId: 2, host: 'kafka-2', port: 9092, rack: null };
const status = { throttleTimeMs: 5, errorCode: 0 };
const producer = { producerId: 2n ** 60n, producerEpoch: 3 };
const twice = (element) => [element, element];

const produced = {
  index: 1,
  errorCode: 6,
  baseOffset: 2 ** 40,
  recordErrors: twice({ batchIndex: 4, batchIndexErrorMessage: 'no key' }),
  errorMessage: 'réfusé',
  currentLeader: { leaderId: 2, leaderEpoch: 9 },
};
const described = { errorCode: 0, partitionIndex: 1, leaderId: 2, replicaNodes: [1, 2], isrNodes: [2] };
const fetched = {
  partitionIndex: 1,
  errorCode: 0,
  highWatermark: 9,
  lastStableOffset: 9,
  abortedTransactions: twice({ producerId: 1n, firstOffset: 2 }),
  records: [Buffer.from('batches')],
};
const topics = (partition) => twice({ name: 'logs', partitions: twice(partition) });

export const sampleReplies = {
  Produce: {
    ...status,
    responses: twice({ name: 'logs', topicId, partitionResponses: twice(produced) }),
    nodeEndpoints: twice(node),
  },
  Metadata: {
    brokers: twice(node),
    controllerId: 2,
    topics: twice({ errorCode: 0, name: 'logs', topicId, isInternal: false, partitions: twice(described) }),
  },
  ApiVersions: {
    ...status,
    apiKeys: twice({ apiKey: 0, minVersion: 3, maxVersion: 13 }),
    finalizedFeatures: twice({ name: 'transaction.version', maxVersionLevel: 2, minVersionLevel: 2 }),
  },
  FindCoordinator: {
    ...status,
    ...node,
    coordinators: twice({ key: 'a', ...node, errorCode: 0, errorMessage: null }),
  },
  InitProducerId: { ...status, ...producer },
  AddPartitionsToTxn: {
    ...status,
    resultsByTopicV3AndBelow: twice({
      name: 'logs',
      resultsByPartition: twice({ partitionIndex: 1, partitionErrorCode: 0 }),
    }),
  },
  AddOffsetsToTxn: status,
  EndTxn: { ...status, ...producer },
  TxnOffsetCommit: { ...status, topics: topics({ partitionIndex: 1, errorCode: 0 }) },
  OffsetFetch: {
    ...status,
    topics: topics({
      partitionIndex: 1,
      committedOffset: 9n,
      committedLeaderEpoch: -1,
      metadata: 'a',
      errorCode: 0,
    }),
  },
  SaslHandshake: { ...status, mechanisms: ['PLAIN', 'SCRAM-SHA-256'] },
  SaslAuthenticate: { ...status, errorMessage: null, authBytes: Buffer.from('v=proof') },
  Fetch: { ...status, responses: twice({ topic: 'logs', partitions: twice(fetched) }) },
  ListOffsets: { topics: topics({ partitionIndex: 1, errorCode: 0, timestamp: -1, offset: 9 }) },
};
