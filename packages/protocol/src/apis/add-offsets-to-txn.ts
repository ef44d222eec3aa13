import { defineApi } from '../api';
import { bigInt64, int16, int32, string } from '../wire-types';

export const AddOffsetsToTxn = defineApi({
  key: 25,
  name: 'AddOffsetsToTxn',
  oldestVersion: 0,
  minVersion: 1,
  maxVersion: 4,
  flexibleFrom: 3,
  request: {
    transactionalId: string,
    producerId: bigInt64,
    producerEpoch: int16,
    groupId: string,
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
  },
});
