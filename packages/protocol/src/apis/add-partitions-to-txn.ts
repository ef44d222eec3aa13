import { defineApi } from '../api';
import { arrayOf } from '../struct';
import { array, bigInt64, int16, int32, string } from '../wire-types';

/** Brokers advertise later versions, but those are for other brokers only. */
export const AddPartitionsToTxn = defineApi({
  key: 24,
  name: 'AddPartitionsToTxn',
  oldestVersion: 0,
  minVersion: 1,
  maxVersion: 3,
  flexibleFrom: 3,
  request: {
    v3AndBelowTransactionalId: string,
    v3AndBelowProducerId: bigInt64,
    v3AndBelowProducerEpoch: int16,
    v3AndBelowTopics: arrayOf({ name: string, partitions: array(int32) }),
  },
  response: {
    throttleTimeMs: int32,
    resultsByTopicV3AndBelow: arrayOf({
      name: string,
      resultsByPartition: arrayOf({ partitionIndex: int32, partitionErrorCode: int16 }),
    }),
  },
});
