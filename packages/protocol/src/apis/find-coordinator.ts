import { defineApi } from '../api';
import { arrayOf, field } from '../struct';
import { array, int8, int16, int32, string } from '../wire-types';

export const FindCoordinator = defineApi({
  key: 10,
  name: 'FindCoordinator',
  oldestVersion: 0,
  minVersion: 2,
  maxVersion: 6,
  flexibleFrom: 3,
  request: {
    key: field(string, { until: 3 }),
    keyType: field(int8, { since: 1 }), // 0 for a group, 1 for a transaction
    coordinatorKeys: field(array(string), { since: 4 }),
  },
  response: {
    throttleTimeMs: field(int32, { since: 1 }),
    errorCode: field(int16, { until: 3 }),
    errorMessage: field(string.orNull, { since: 1, until: 3 }),
    nodeId: field(int32, { until: 3 }),
    host: field(string, { until: 3 }),
    port: field(int32, { until: 3 }),
    coordinators: field(
      arrayOf({
        key: string,
        nodeId: int32,
        host: string,
        port: int32,
        errorCode: int16,
        errorMessage: string.orNull,
      }),
      { since: 4 },
    ),
  },
});
