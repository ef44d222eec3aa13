import * as protocol from '@millrace/protocol';

export const allApis = Object.values(protocol).filter((value) => 'flexibleFrom' in Object(value));

export function versionsOf({ oldestVersion, maxVersion }) {
  return Array.from({ length: maxVersion - oldestVersion + 1 }, (_, i) => oldestVersion + i);
}
