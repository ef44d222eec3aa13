import { formatAddress } from '@millrace/connection';
import { ADVERTISED_ADDRESS_REMEDY, type BrokerAddress } from '@millrace/contract';
import { type Cluster, examineBroker } from './broker';
import { examineExactlyOnce } from './exactly-once';
import { Probe, type ProbeOptions, withProbe } from './probe';
import { type Finding, fault, ok, type Section } from './report';
import { examineTopic } from './topic';

export interface Patient {
  seeds: readonly BrokerAddress[];
  options: ProbeOptions;
  topic: string | undefined;
  isIdempotent: boolean;
  exactlyOnce?: { id: string; markerTopic: string | undefined };
}

/** Yields the report's sections in order: the given brokers, the advertised ones, the topic, the id. */
export async function* examine({
  seeds,
  options,
  topic,
  isIdempotent,
  exactlyOnce,
}: Patient): AsyncGenerator<Section> {
  let entrance: { address: BrokerAddress; cluster: Cluster } | undefined;
  // All begin at once, so that silent brokers cost one timeout between them.
  for (const [index, pending] of seeds.map((seed) => examineBroker(seed, options)).entries()) {
    const { findings, cluster } = await pending;
    if (cluster) entrance ??= { address: seeds[index], cluster };
    if (cluster && entrance && cluster.clusterId !== entrance.cluster.clusterId) {
      const first = formatAddress(entrance.address);
      findings.push(
        fault('cluster', `It is in another cluster than ${first}. List one cluster's brokers only.`),
      );
    }
    yield { heading: `Bootstrap broker ${formatAddress(seeds[index])}`, findings };
  }
  if (!entrance) return;

  const { address, cluster } = entrance;
  const advertised = cluster.brokers.toSorted((a, b) => a.nodeId - b.nodeId);
  yield* advertised.map((broker) => examineAdvertised(broker, cluster, options));

  const section = async (heading: string, ask: (probe: Probe) => Promise<Finding[]>) => ({
    heading,
    findings: await withProbe(new Probe(address, options), ask).catch((error: Error) => [
      fault('metadata', error.message),
    ]),
  });
  if (topic !== undefined)
    yield section(`Topic ${topic}`, (probe) => examineTopic(probe, topic, isIdempotent));
  if (!exactlyOnce) return;
  const { id, markerTopic } = exactlyOnce;
  yield section(`Exactly once as ${id}`, (probe) => examineExactlyOnce(probe, id, markerTopic));
}

async function examineAdvertised(
  broker: Cluster['brokers'][number],
  expected: Cluster,
  options: ProbeOptions,
): Promise<Section> {
  const heading = `Broker ${broker.nodeId}, advertised as ${formatAddress(broker)}`;
  const { findings, cluster } = await examineBroker(broker, options);
  if (cluster && cluster.clusterId === expected.clusterId) {
    return { heading, findings: [ok('connection', findings.map(({ step }) => step).join(', '))] };
  }
  const { step, detail } = cluster
    ? { step: 'cluster', detail: `This address leads to another cluster, ${cluster.clusterId}.` }
    : findings[findings.length - 1];
  return {
    heading,
    findings: [
      ...findings.filter(({ verdict }) => verdict !== 'FAIL'),
      fault(step, `${detail} ${ADVERTISED_ADDRESS_REMEDY}`),
    ],
  };
}
