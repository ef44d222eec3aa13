import type tls from 'node:tls';

// Node keeps these for each thread, and a new thread does not learn what flags or calls made of them.

const TLS_CONSTANTS = [
  'DEFAULT_MIN_VERSION',
  'DEFAULT_MAX_VERSION',
  'DEFAULT_CIPHERS',
  'DEFAULT_ECDH_CURVE',
] as const;

export interface NetworkDefaults {
  dnsResultOrder: 'ipv4first' | 'ipv6first' | 'verbatim';
  /** Absent for plaintext. */
  tls?: { constants: Record<string, unknown>; authorities: string[] | undefined };
}

type Tls = typeof tls &
  Record<string, unknown> & {
    /** From Node.js 22.19 and 24.5. Before those, all threads trust the same authorities. */
    setDefaultCACertificates?(authorities: string[]): void;
    getCACertificates(): string[];
  };

const loadTls = () => process.getBuiltinModule('node:tls') as Tls;
const loadDns = () => process.getBuiltinModule('node:dns');

/** Called on the thread that creates a producer. */
export function readNetworkDefaults(usesTls: boolean): NetworkDefaults {
  const dnsResultOrder = loadDns().getDefaultResultOrder();
  if (!usesTls) return { dnsResultOrder };
  const tls = loadTls();
  const constants = Object.fromEntries(TLS_CONSTANTS.map((name) => [name, tls[name]]));
  const authorities = tls.setDefaultCACertificates && tls.getCACertificates();
  return { dnsResultOrder, tls: { constants, authorities } };
}

/** Called on the sender's thread, before it connects. */
export function adoptNetworkDefaults(defaults: NetworkDefaults): void {
  loadDns().setDefaultResultOrder(defaults.dnsResultOrder);
  if (!defaults.tls) return;
  const tls = loadTls();
  const { constants, authorities } = defaults.tls;
  for (const [name, value] of Object.entries(constants)) if (tls[name] !== value) tls[name] = value;
  // Under --use-openssl-ca the list omits OpenSSL's store, which setting it would throw away.
  if (authorities && authorities.join() !== tls.getCACertificates().join()) {
    tls.setDefaultCACertificates?.(authorities);
  }
}
