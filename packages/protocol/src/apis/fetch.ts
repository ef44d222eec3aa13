import { defineApi } from '../api';
import { arrayOf, field } from '../struct';
import { array, bigInt64, int8, int16, int32, int64, records, string } from '../wire-types';

/** For the embedded broker. Version 13 would replace topic names with ids. */
export const Fetch = defineApi({
  key: 1,
  name: 'Fetch',
  minVersion: 4,
  maxVersion: 12,
  flexibleFrom: 12,
  request: {
    replicaId: int32,
    maxWaitMs: int32,
    minBytes: int32,
    maxBytes: int32,
    isolationLevel: int8,
    sessionId: field(int32, { since: 7 }),
    sessionEpoch: field(int32, { since: 7, default: -1 }),
    topics: arrayOf({
      topic: string,
      partitions: arrayOf({
        partition: int32,
        currentLeaderEpoch: field(int32, { since: 9, default: -1 }),
        fetchOffset: int64,
        lastFetchedEpoch: field(int32, { since: 12, default: -1 }),
        logStartOffset: field(int64, { since: 5, default: -1 }),
        partitionMaxBytes: int32,
      }),
    }),
    forgottenTopicsData: field(arrayOf({ topic: string, partitions: array(int32) }), { since: 7 }),
    rackId: field(string, { since: 11 }),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: field(int16, { since: 7 }),
    sessionId: field(int32, { since: 7 }),
    responses: arrayOf({
      topic: string,
      partitions: arrayOf({
        partitionIndex: int32,
        errorCode: int16,
        highWatermark: int64,
        lastStableOffset: int64,
        logStartOffset: field(int64, { since: 5, default: -1 }),
        abortedTransactions: arrayOf({ producerId: bigInt64, firstOffset: int64 }).orNull,
        preferredReadReplica: field(int32, { since: 11, default: -1 }),
        records,
      }),
    }),
  },
});
