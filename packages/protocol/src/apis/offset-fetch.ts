import { defineApi } from '../api';
import { arrayOf } from '../struct';
import { array, bigInt64, boolean, int16, int32, string } from '../wire-types';

/** Version 7, of Kafka 2.5, is the first that can wait for open transactions, and the last for a single group. */
export const OffsetFetch = defineApi({
  key: 9,
  name: 'OffsetFetch',
  minVersion: 7,
  maxVersion: 7,
  flexibleFrom: 6,
  request: {
    groupId: string,
    topics: arrayOf({ name: string, partitionIndexes: array(int32) }).orNull,
    requireStable: boolean,
  },
  response: {
    throttleTimeMs: int32,
    topics: arrayOf({
      name: string,
      partitions: arrayOf({
        partitionIndex: int32,
        committedOffset: bigInt64,
        committedLeaderEpoch: int32,
        metadata: string.orNull,
        errorCode: int16,
      }),
    }),
    errorCode: int16,
  },
});
