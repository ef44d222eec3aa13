import { fork } from 'node:child_process';
import { once } from 'node:events';
import { statSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { startBroker } from 'millrace/testing';
import { workerFile } from '../support/worker-file';
import { idOf, readJournal } from './journal';
import { PARTITIONS } from './plan';

const TOPICS = ['healthy', 'flaky', 'dead-letters', 'sick', 'denied', 'stalled'];

/** Node 2 leads the stalled topic, and is paused. Node 1 leads all others, so sound and sick topics share it. */
async function startCluster() {
  const broker = await startBroker({
    brokers: 2,
    topics: TOPICS,
    partitions: PARTITIONS,
    autoCreateTopics: false,
  });
  const { faults } = broker;
  for (const topic of TOPICS) {
    for (let partition = 0; partition < PARTITIONS; partition++)
      faults.moveLeader(topic, partition, topic === 'stalled' ? 2 : 1);
  }
  const deny = () =>
    faults.failProduce({ topic: 'denied', error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
  deny();
  faults.failProduce({ topic: 'sick', error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
  faults.pause(2);
  let isHealed = false;
  const causes = {
    dropReplies: () => faults.dropReplies({ topic: 'flaky', times: 2 }),
    passingError: () => faults.failProduce({ topic: 'flaky', error: 'THROTTLING_QUOTA_EXCEEDED', times: 2 }),
    errorAfterAppend: () =>
      faults.failProduce({ topic: 'flaky', error: 'REQUEST_TIMED_OUT', afterAppend: true, times: 2 }),
    heal() {
      faults.clear();
      deny();
      if (!isHealed) broker.createTopic('missing');
      isHealed = true;
    },
  };
  return { broker, causes };
}

/** Runs a seed's program in a process of its own, and returns all that `audit` needs. */
export async function run(setup, limitMs) {
  const { broker, causes } = await startCluster();
  try {
    writeFileSync(setup.journal, '');
    const argument = JSON.stringify({ ...setup, brokers: broker.address.split(',')[0] });
    const child = fork(workerFile(import.meta.url, 'program'), [argument], {
      execArgv: [],
      stdio: ['ignore', 'inherit', 'pipe', 'ipc'],
    });
    let journalBytes = -1;
    const watchdog = setInterval(() => {
      const { size } = statSync(setup.journal);
      if (size === journalBytes) child.kill('SIGKILL');
      journalBytes = size;
    }, limitMs);
    child.on('message', (fault) => {
      causes[fault]();
      child.send('done');
    });
    const [stderr, [exitCode]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
    clearInterval(watchdog);
    // A request that was still on its way can yet be stored, which would disprove "not written".
    broker.faults.resume();
    do await sleep(10);
    while (broker.stats().connections > 0);
    const list = (read) =>
      [...TOPICS, 'missing'].flatMap((topic) =>
        read(topic).map(({ partition, offset, value }) => ({ id: idOf(value), topic, partition, offset })),
      );
    const events = readJournal(setup.journal);
    return {
      exitCode,
      stderr,
      events,
      stored: list(broker.records),
      committed: list(broker.committedRecords),
    };
  } finally {
    await broker.close();
  }
}
