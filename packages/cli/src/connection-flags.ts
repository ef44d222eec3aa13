import type { Flags } from './flags';

/** For every command that connects. `-b` is optional because `-X` or `-F` may name the brokers. */
export const connectionFlags = {
  brokers: { short: 'b', value: 'HOSTS', help: 'Brokers to start from: host:port, separated by commas' },
  property: {
    short: 'X',
    value: 'PROPERTY=VALUE',
    repeatable: true,
    help: 'A producer property, named as in kcat or the Java client',
  },
  config: { short: 'F', value: 'FILE', repeatable: true, help: 'Read properties from a file' },
  'token-provider': { value: 'FILE', help: 'A module whose default export returns OAUTHBEARER tokens' },
} as const satisfies Flags;
