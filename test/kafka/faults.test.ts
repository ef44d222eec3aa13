import { expect, it, onTestFailed } from 'vitest';
import { eventually } from '../support/eventually';
import { describeKafka } from '../support/kafka/describe.js';
import { audit } from './audit';
import { producerFor } from './producer-for';
import { startWriters } from './writers';

/** Every fault happens at least once. They then repeat, on other nodes, until this many seconds have passed. */
const SECONDS = Number(process.env.FAULT_SECONDS ?? 0);
const MAX_SECONDS = SECONDS + 600;
const RECORDS_PER_SECOND = 1000;

const PATIENCE = { timeout: 150_000, interval: 200 };

/** Each fault strikes a node and repairs it. `cluster` waits for the cluster and the writers to react. */
const FAULTS = {
  async 'cut connections'(node, cluster) {
    for (let cuts = 0; cuts < 5; cuts++) {
      await eventually(() => node.cutConnections() > 0, PATIENCE);
      await cluster.progress();
    }
  },
  async 'lose replies'(node, cluster) {
    node.dropReplies();
    await cluster.retry();
    node.cutConnections();
  },
  async kill(node, cluster) {
    await node.kill();
    await cluster.failover(node);
    await node.start();
  },
  async pause(node, cluster) {
    await node.pause();
    await cluster.failover(node);
    node.resume();
  },
  async 'move leaders'(_node, cluster) {
    for (let moves = 0; moves < 3; moves++) await cluster.moveLeaders().then(cluster.recovery);
  },
  async 'rolling restart'(_node, cluster) {
    for (const node of cluster.nodes) await node.restart().then(cluster.recovery);
  },
};

function watch(kafka, topic, producer) {
  const partitions = () => kafka.describeTopic(topic);
  const untilNoPartition = (what, isSo) =>
    eventually(
      async () => expect((await partitions()).filter(isSo), `partitions ${what}`).toEqual([]),
      PATIENCE,
    );
  const rises = async (read, what) => {
    const before = read(producer.stats());
    await eventually(() => expect(read(producer.stats()), what).toBeGreaterThan(before), PATIENCE);
  };
  const progress = () => rises((stats) => stats.records.delivered, 'a delivery');
  return {
    nodes: kafka.nodes,
    moveLeaders: () => kafka.moveLeaders(topic),
    progress,
    retry: () => rises((stats) => stats.batches.retries, 'a retry'),
    failover: ({ id }) => untilNoPartition(`led by node ${id}`, ({ leader }) => leader === id),
    async recovery() {
      await untilNoPartition('not in sync', ({ inSyncReplicas }) => inSyncReplicas.length !== 3);
      await progress();
    },
    /** A fault on a node that leads nothing would prove nothing. */
    async leaderFrom(turn) {
      const leaders = new Set((await partitions()).map(({ leader }) => leader));
      const leading = kafka.nodes.filter(({ id }) => leaders.has(id));
      return leading[turn % leading.length];
    },
  };
}

describeKafka('three nodes, 3 replicas, 2 in sync', { nodes: 3, proxied: true }, (kafka) => {
  async function startLoad(options, methodNames) {
    const topic = await kafka.createTopic({
      partitions: 6,
      replicas: 3,
      config: { 'min.insync.replicas': 2 },
    });
    const producer = producerFor(kafka, { bufferBytes: 4 << 20, ...options });
    const writers = startWriters(producer, topic, {
      threads: 4,
      recordsPerThread: RECORDS_PER_SECOND * MAX_SECONDS,
      recordsPerSecond: RECORDS_PER_SECOND,
      methodNames,
    });
    async function finish() {
      writers.stop();
      await writers.finished;
      const { retries } = producer.stats().batches;
      const counts = await producer.close();
      return { ...(await audit(kafka, topic, writers.ledgers)), retries, counts };
    }
    return { ...watch(kafka, topic, producer), finish };
  }

  it("keep keyless records in the producer's rack", { timeout: 120_000 }, async () => {
    const topic = await kafka.createTopic({ partitions: 6, replicas: 1 });
    const ledInRack = (await kafka.describeTopic(topic)).filter(({ leader }) => leader === 2);
    const writer = producerFor(kafka, { rack: 'rack-2', batchBytes: 4096 }).topic(topic);
    const messages = Array.from({ length: 30 }, () => ({ value: 'x'.repeat(100) }));
    for (let call = 0; call < 20; call++) await writer.sendBatch(messages);
    const used = new Set((await kafka.read(topic)).map(({ partition }) => partition));
    expect(used.size).toBeGreaterThan(0);
    expect(ledInRack.map(({ id }) => id)).toEqual(expect.arrayContaining([...used]));
  });

  it('lose, repeat and reorder nothing while brokers fail', { timeout: MAX_SECONDS * 1000 }, async () => {
    const reporting = ['send', 'sendBatch', 'tryAppendWithCallback'];
    // The patient producer must outlast every fault. The hasty one gives up, and must say truly what became of each record.
    const patient = await startLoad({ requestTimeoutMs: 3000 }, [...reporting, 'tryAppend', 'appendSync']);
    const hasty = await startLoad({ requestTimeoutMs: 500, deliveryTimeoutMs: 1500 }, reporting);
    await Promise.all([patient.progress(), hasty.progress()]);

    const names = Object.keys(FAULTS);
    const faults = Object.fromEntries(names.map((name) => [name, 0]));
    onTestFailed(() =>
      console.error(faults, ...kafka.nodes.map((node) => `\nNode ${node.id}:\n${node.logEnd()}`)),
    );
    const startedAt = Date.now();
    for (let turn = 0; turn < names.length || Date.now() - startedAt < SECONDS * 1000; turn++) {
      const name = names[turn % names.length];
      await FAULTS[name](await patient.leaderFrom(turn), patient);
      faults[name]++;
      await Promise.all([patient.recovery(), hasty.recovery()]);
    }
    const seconds = Math.round((Date.now() - startedAt) / 1000);

    const [ofPatient, ofHasty] = await Promise.all([patient.finish(), hasty.finish()]);
    console.log({ seconds, faults, patient: ofPatient, hasty: ofHasty });
    for (const { problems, counts, acknowledged, notWritten, maybeWritten } of [ofPatient, ofHasty]) {
      expect(problems).toEqual([]);
      expect(counts).toEqual({ delivered: acknowledged, failed: notWritten, unknown: maybeWritten });
    }
    expect(ofPatient).toMatchObject({ stored: ofPatient.acknowledged, notWritten: 0, maybeWritten: 0 });
    expect(ofHasty.notWritten + ofHasty.maybeWritten).toBeGreaterThan(0);
  });
});
