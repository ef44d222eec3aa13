import { defineApi } from '../api';
import { field } from '../struct';
import { bigInt64, int16, int32, string } from '../wire-types';

export const InitProducerId = defineApi({
  key: 22,
  name: 'InitProducerId',
  oldestVersion: 0,
  minVersion: 1,
  maxVersion: 5,
  flexibleFrom: 2,
  request: {
    transactionalId: string.orNull,
    transactionTimeoutMs: int32,
    producerId: field(bigInt64, { since: 3, default: -1n }),
    producerEpoch: field(int16, { since: 3, default: -1 }),
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    producerId: bigInt64,
    producerEpoch: int16,
  },
});
