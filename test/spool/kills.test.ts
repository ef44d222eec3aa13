import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32cOfParts } from '@millrace/protocol';
import { forgetCluster, NodeDisk, toPromise } from '@millrace/spool';
import { expect, it, onTestFinished } from 'vitest';
import { runCli } from '../../packages/cli/test/support';
import { Dice } from '../../workers/sender/test/simulation/dice';
import { eventually } from '../support/eventually';
import { describeKafka } from '../support/kafka/describe.js';
import { workerFile } from '../support/worker-file';
import { contentsOf, spoolDirectory } from './support';

const KILLS = Number(process.env.SPOOL_KILLS ?? 12);
const SEED = Number(process.env.SPOOL_SEED ?? 1);
const RESTART_BROKER_EVERY = 40;

/** Starts a writer. `persisted` has, for each of its threads, how many records that has been told are safe. */
function startWriter(setup) {
  const child = spawn(process.execPath, [workerFile(import.meta.url, 'writer'), JSON.stringify(setup)], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const lines = createInterface(child.stdout);
  const persisted = [0, 0, 0, 0];
  const ended = once(child, 'close');
  onTestFinished(() => void child.kill('SIGKILL'));
  lines.on('line', (line) => {
    const [thread, count] = line.split(' ').map(Number);
    if (count) persisted[thread] = count;
  });
  return {
    persisted,
    started: once(lines, 'line'),
    isPersisting: () => eventually(() => expect(persisted).not.toContain(0)),
    async kill() {
      child.kill('SIGKILL');
      expect(await ended).toEqual([null, 'SIGKILL']);
    },
  };
}

/** Compares what the Java consumer reads with what was persisted. */
async function audit(kafka, topic, persistedByRun) {
  const found = { stored: 0, missing: 0, repeated: 0, outOfOrder: 0 };
  const seen = persistedByRun.map((threads) => threads.map(() => new Set()));
  const partitions = new Map();
  await kafka.scan(topic, ({ partition, value }) => {
    const [run, thread, count] = String(value).split(' ').map(Number);
    const last = partitions.get(partition) ?? { run: -1 };
    const now = run > last.run ? { run, counts: [-1, -1, -1, -1] } : last;
    found.stored++;
    if (seen[run][thread].has(count)) found.repeated++;
    else if (run < now.run || count < now.counts[thread]) found.outOfOrder++;
    seen[run][thread].add(count);
    now.counts[thread] = count;
    partitions.set(partition, now);
  });
  for (const [run, threads] of persistedByRun.entries())
    for (const [thread, total] of threads.entries())
      for (let count = 0; count < total; count++) if (!seen[run][thread].has(count)) found.missing++;
  return found;
}

describeKafka('a spool on real Kafka', { proxied: true }, (kafka) => {
  async function setUp() {
    const topic = await kafka.createTopic({ partitions: 6 });
    const directory = spoolDirectory();
    const persistedByRun = [];
    const totalStored = async () => (await kafka.endOffsets(topic)).reduce((sum, offset) => sum + offset);
    return {
      directory,
      start(compression = 'none') {
        const options = { brokers: kafka.brokers, compression, spool: { directory, maxBytes: 32 << 20 } };
        const writer = startWriter({ options, topic, run: persistedByRun.length });
        persistedByRun.push(writer.persisted);
        return writer;
      },
      /** Resolves once the broker has stored more records. */
      async isStoring() {
        const before = await totalStored();
        await eventually(async () => expect(await totalStored()).toBeGreaterThan(before));
      },
      async drainAndAudit() {
        expect(await runCli(['spool', 'drain', '-b', kafka.brokers, directory])).toMatchObject({ code: 0 });
        return audit(kafka, topic, persistedByRun);
      },
    };
  }

  it(`stores each persisted record once and in order through ${KILLS} kills`, {
    timeout: 120_000 + KILLS * 10_000,
  }, async () => {
    const dice = new Dice(SEED);
    const [node] = kafka.nodes;
    const { directory, start, isStoring, drainAndAudit } = await setUp();
    let inDoubt = 0;
    let restarting = null;
    for (let kill = 0; kill < KILLS; kill++) {
      const writer = start(dice.pick(['none', 'none', 'lz4', 'gzip']));
      const point = restarting ? 'outage' : ['at work', 'replies dropped', 'replay'][kill % 3];
      await writer.started;
      if (point !== 'replay') await writer.isPersisting();
      if (point === 'at work' || point === 'replies dropped') await isStoring();
      if (point === 'replies dropped') node.dropReplies();
      await restarting?.stopped;
      const restartsNow = kill % RESTART_BROKER_EVERY === 4;
      const stopped = restartsNow && node.stop();
      await sleep(dice.between(0, 400));
      await writer.kill();
      if (existsSync(directory) && (await contentsOf(directory)).recordsInDoubt > 0) inDoubt++;
      if (restarting) await node.start();
      restarting = restartsNow ? { stopped } : null;
    }
    const found = await drainAndAudit();
    console.log(`${KILLS} kills, ${inDoubt} with batches in doubt, ${found.stored} records stored.`);
    expect(found).toMatchObject({ missing: 0, repeated: 0, outOfOrder: 0 });
    expect(inDoubt).toBeGreaterThan(KILLS / 2);
  });

  it('stores records twice if the recovered numbers are ignored, so the audit above can fail', async () => {
    const { directory, start, isStoring, drainAndAudit } = await setUp();
    const writer = start();
    await isStoring();
    kafka.nodes[0].dropReplies();
    // Each partition's oldest batches are now stored, and the writer has not heard so.
    const { records } = await contentsOf(directory);
    await eventually(async () =>
      expect((await contentsOf(directory)).records).toBeGreaterThan(records + 5000),
    );
    await writer.kill();
    await toPromise(forgetCluster(new NodeDisk(directory, true), crc32cOfParts));
    const found = await drainAndAudit();
    expect(found.repeated).toBeGreaterThan(0);
    expect(found.missing).toBe(0);
  });
});
