import { defineApi } from '../api';
import { arrayOf, field } from '../struct';
import { int8, int16, int32, int64, string } from '../wire-types';

/** For the embedded broker. */
export const ListOffsets = defineApi({
  key: 2,
  name: 'ListOffsets',
  minVersion: 1,
  maxVersion: 6,
  flexibleFrom: 6,
  request: {
    replicaId: int32,
    isolationLevel: field(int8, { since: 2 }),
    topics: arrayOf({
      name: string,
      partitions: arrayOf({
        partitionIndex: int32,
        currentLeaderEpoch: field(int32, { since: 4, default: -1 }),
        timestamp: int64,
      }),
    }),
  },
  response: {
    throttleTimeMs: field(int32, { since: 2 }),
    topics: arrayOf({
      name: string,
      partitions: arrayOf({
        partitionIndex: int32,
        errorCode: int16,
        timestamp: int64,
        offset: int64,
        leaderEpoch: field(int32, { since: 4, default: -1 }),
      }),
    }),
  },
});
