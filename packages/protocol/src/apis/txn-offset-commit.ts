import { defineApi } from '../api';
import { arrayOf, field } from '../struct';
import { bigInt64, int16, int32, string } from '../wire-types';

export const TxnOffsetCommit = defineApi({
  key: 28,
  name: 'TxnOffsetCommit',
  oldestVersion: 0,
  minVersion: 2,
  maxVersion: 5,
  flexibleFrom: 3,
  request: {
    transactionalId: string,
    groupId: string,
    producerId: bigInt64,
    producerEpoch: int16,
    generationId: field(int32, { since: 3, default: -1 }),
    memberId: field(string, { since: 3 }),
    groupInstanceId: field(string.orNull, { since: 3 }),
    topics: arrayOf({
      name: string,
      partitions: arrayOf({
        partitionIndex: int32,
        committedOffset: bigInt64,
        committedLeaderEpoch: field(int32, { since: 2, default: -1 }),
        committedMetadata: string.orNull,
      }),
    }),
  },
  response: {
    throttleTimeMs: int32,
    topics: arrayOf({ name: string, partitions: arrayOf({ partitionIndex: int32, errorCode: int16 }) }),
  },
});
