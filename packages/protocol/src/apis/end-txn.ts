import { defineApi } from '../api';
import { field } from '../struct';
import { bigInt64, boolean, int16, int32, string } from '../wire-types';

export const EndTxn = defineApi({
  key: 26,
  name: 'EndTxn',
  oldestVersion: 0,
  minVersion: 1,
  maxVersion: 5,
  flexibleFrom: 3,
  request: {
    transactionalId: string,
    producerId: bigInt64,
    producerEpoch: int16,
    committed: boolean,
  },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    producerId: field(bigInt64, { since: 5, default: -1n }),
    producerEpoch: field(int16, { since: 5, default: -1 }),
  },
});
