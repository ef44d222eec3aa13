import { defineApi } from '../api';
import { arrayOf, field, struct } from '../struct';
import { int16, int32, int64, records, string, uuid } from '../wire-types';

export const Produce = defineApi({
  key: 0,
  name: 'Produce',
  oldestVersion: 3,
  minVersion: 7,
  maxVersion: 13,
  flexibleFrom: 9,
  request: {
    transactionalId: string.orNull,
    acks: int16,
    timeoutMs: int32,
    topicData: arrayOf({
      name: field(string, { until: 12 }),
      topicId: field(uuid, { since: 13 }),
      partitionData: arrayOf({ index: int32, records }),
    }),
  },
  response: {
    responses: arrayOf({
      name: field(string, { until: 12 }),
      topicId: field(uuid, { since: 13 }),
      partitionResponses: arrayOf({
        index: int32,
        errorCode: int16,
        baseOffset: int64,
        logAppendTimeMs: field(int64, { default: -1 }),
        logStartOffset: field(int64, { since: 5, default: -1 }),
        recordErrors: field(arrayOf({ batchIndex: int32, batchIndexErrorMessage: string.orNull }), {
          since: 8,
        }),
        errorMessage: field(string.orNull, { since: 8 }),
        currentLeader: field(
          struct({ leaderId: field(int32, { default: -1 }), leaderEpoch: field(int32, { default: -1 }) }),
          { since: 10, tag: 0 },
        ),
      }),
    }),
    throttleTimeMs: int32,
    nodeEndpoints: field(arrayOf({ nodeId: int32, host: string, port: int32, rack: string.orNull }), {
      since: 10,
      tag: 0,
    }),
  },
});
