import { defineApi } from '../api';
import { field } from '../struct';
import { bytes, int16, int64, string } from '../wire-types';

export const SaslAuthenticate = defineApi({
  key: 36,
  name: 'SaslAuthenticate',
  minVersion: 0,
  maxVersion: 2,
  flexibleFrom: 2,
  request: {
    authBytes: bytes,
  },
  response: {
    errorCode: int16,
    errorMessage: string.orNull,
    authBytes: bytes,
    sessionLifetimeMs: field(int64, { since: 1 }),
  },
});
