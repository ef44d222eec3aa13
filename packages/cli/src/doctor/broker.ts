import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type { Step } from '@millrace/connection';
import type { BrokerAddress } from '@millrace/contract';
import {
  KafkaError,
  kafkaErrorName,
  Metadata,
  Produce,
  type ResponseOf,
  SaslHandshake,
} from '@millrace/protocol';
import { Probe, type ProbeOptions, withProbe } from './probe';
import { caution, counted, type Finding, fault, ok } from './report';

export type Cluster = ResponseOf<typeof Metadata>;

export interface Examination {
  findings: Finding[];
  /** Present if every step passed. */
  cluster?: Cluster;
}

type Stage = Step | 'metadata';

const LABELS: Record<Stage, string> = {
  lookup: 'name lookup',
  tcp: 'TCP',
  tls: 'TLS',
  versions: 'API versions',
  sasl: 'SASL',
  metadata: 'metadata',
};

/** Connects as the producer would, up to the first step that fails. */
export async function examineBroker(address: BrokerAddress, options: ProbeOptions): Promise<Examination> {
  const findings: Finding[] = [];
  let stage = 'lookup' as Stage;
  const advance = (next: Stage, socket?: Socket) => {
    // After a hang-up the connection starts again, and its first steps need no second line.
    const order = Object.keys(LABELS);
    if (order.indexOf(next) <= order.indexOf(stage)) return;
    findings.push(describePassed(stage, { address, options, socket, probe }));
    stage = next;
  };
  const probe: Probe = new Probe(address, options, advance);
  try {
    const cluster = await withProbe(probe, () => {
      advance('metadata');
      return probe.ask(Metadata, { topics: [], allowAutoTopicCreation: false });
    });
    if (cluster.errorCode !== KafkaError.NONE || cluster.brokers.length === 0) {
      const answer = cluster.errorCode ? kafkaErrorName(cluster.errorCode) : 'no brokers';
      throw new Error(`It answered with ${answer}. The cluster may still be starting.`);
    }
    const summary = `cluster ${cluster.clusterId ?? 'with no id'}, ${counted(cluster.brokers.length, 'broker')}`;
    return { findings: [...findings, ok(LABELS.metadata, summary)], cluster };
  } catch (error) {
    const { code, message } = error as Error & { code?: string };
    // Under TLS 1.3, a refused client certificate shows only after the handshake has seemed to succeed.
    if (stage === 'versions' && code === 'AUTHENTICATION_FAILED') {
      return { findings: [...findings.slice(0, -1), fault(LABELS.tls, message)] };
    }
    const proven = probe.isFatal
      ? undefined
      : await secondOpinion(stage, address, options).catch(() => undefined);
    return { findings: [...findings, proven ?? fault(LABELS[stage], message)] };
  }
}

function describePassed(
  stage: Stage,
  seen: { address: BrokerAddress; options: ProbeOptions; socket: Socket | undefined; probe: Probe },
): Finding {
  const { address, options, socket, probe } = seen;
  const label = LABELS[stage];
  if (stage === 'lookup') return ok(label, (options.addressBook.replacementFor(address) ?? address).host);
  if (stage === 'tcp') return ok(label, `${socket?.remoteAddress} port ${socket?.remotePort}`);
  if (socket instanceof TLSSocket && stage === 'tls') return describeTls(socket, options);
  if (stage === 'versions') {
    const spoken = [Produce, Metadata].map(
      ({ name, key }) => `${name} ${probe.connection.versions.get(key)}`,
    );
    return ok(label, spoken.join(', '));
  }
  const mechanism = options.sasl?.mechanism.toUpperCase() ?? '';
  return mechanism === 'PLAIN' && !options.ssl
    ? caution(label, 'PLAIN with no TLS: the password travels in clear. Prefer security.protocol=SASL_SSL.')
    : ok(label, mechanism);
}

function describeTls(socket: TLSSocket, { ssl }: ProbeOptions): Finding {
  const { subject, issuer, valid_to } = socket.getPeerCertificate();
  const names = `certificate ${subject?.CN ?? 'with no name'} from ${issuer?.CN ?? 'an unnamed authority'}`;
  const detail = `${socket.getProtocol()}, ${names}, valid until ${valid_to}`;
  const { rejectUnauthorized = true, verifyHostname = true } = ssl ?? {};
  if (!rejectUnauthorized) return caution(LABELS.tls, `${detail}. The certificate is not checked.`);
  if (!verifyHostname) return caution(LABELS.tls, `${detail}. The host name is not checked.`);
  return ok(LABELS.tls, detail);
}

/** If a broker just hangs up, the cause is a guess. This tests the guess on a new connection, with no login. */
async function secondOpinion(
  stage: Stage,
  address: BrokerAddress,
  { sasl, ssl, ...common }: ProbeOptions,
): Promise<Finding | undefined> {
  const prefix = sasl ? 'SASL_' : '';
  if (stage === 'tls') {
    const remedy = `Use the broker's TLS port, or set security.protocol=${prefix}PLAINTEXT.`;
    return withProbe(new Probe(address, common), () =>
      fault(LABELS.tls, `This port is plaintext. ${remedy}`),
    );
  }
  if (stage === 'versions' && !ssl) {
    const anyCertificate = new Probe(address, { ...common, ssl: { rejectUnauthorized: false } });
    const remedy = `Set security.protocol=${prefix}SSL.`;
    return withProbe(anyCertificate, () => fault(LABELS.versions, `This port expects TLS. ${remedy}`));
  }
  if (stage !== 'metadata' || sasl) return undefined;
  const { errorCode, mechanisms } = await withProbe(new Probe(address, { ...common, ssl }), (probe) =>
    probe.ask(SaslHandshake, { mechanism: '' }),
  );
  if (errorCode !== KafkaError.UNSUPPORTED_SASL_MECHANISM) return undefined;
  return fault(
    LABELS.sasl,
    `This port requires a login. Set security.protocol=SASL_${ssl ? 'SSL' : 'PLAINTEXT'}, sasl.username, ` +
      `sasl.password, and sasl.mechanism to one that it has: ${mechanisms.join(', ')}.`,
  );
}
