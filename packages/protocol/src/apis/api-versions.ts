import { defineApi } from '../api';
import { arrayOf, field } from '../struct';
import { int16, int32, int64, string } from '../wire-types';

export const ApiVersions = defineApi({
  key: 18,
  name: 'ApiVersions',
  minVersion: 0,
  maxVersion: 4,
  flexibleFrom: 3,
  request: {
    clientSoftwareName: field(string, { since: 3 }),
    clientSoftwareVersion: field(string, { since: 3 }),
  },
  response: {
    errorCode: int16,
    apiKeys: arrayOf({ apiKey: int16, minVersion: int16, maxVersion: int16 }),
    throttleTimeMs: field(int32, { since: 1 }),
    supportedFeatures: field(arrayOf({ name: string, minVersion: int16, maxVersion: int16 }), {
      since: 3,
      tag: 0,
    }),
    finalizedFeaturesEpoch: field(int64, { since: 3, tag: 1, default: -1 }),
    finalizedFeatures: field(arrayOf({ name: string, maxVersionLevel: int16, minVersionLevel: int16 }), {
      since: 3,
      tag: 2,
    }),
  },
});
