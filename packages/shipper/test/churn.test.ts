import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { describeKafka } from '../../../test/support/kafka/describe.js';
import { scratch, startCli } from '../../cli/test/support';
import { Pod, ROTATIONS } from './pod';
import { logsBroker, startShipper } from './support';

const FIRST_SEED = Number(process.env.CHURN_SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.CHURN_RUNS ?? 2) }, (_, index) => FIRST_SEED + index);
const STEPS = 150;

/** The next of a seed's numbers, below `limit`. */
function randomFor(seed) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 10 * STEPS });
  return (limit) => numbers.pop() % limit;
}

/** In this process a shipper can only stop cleanly, but its sizes can be small enough to matter. */
const inProcess = (args) => {
  const shipper = startShipper(args, { chunkBytes: 3000, windowBytes: 20_000 });
  return {
    async stop() {
      const { summary, warnings } = await shipper.stop();
      expect(summary.error).toBeNull();
      return warnings;
    },
  };
};

const killable = (args) => {
  const { child, exited } = startCli(['produce', ...args]);
  return {
    async stop() {
      child.kill('SIGKILL');
      return (await exited).stderr.split('\n').filter(Boolean);
    },
  };
};

/**
 * Writers, rotations, pods that come and go, restarts and outages, in an order that the seed decides.
 * `cluster` has the flags that ship to it, `pause`, `resume`, and `read`, which gives its records in order.
 */
async function churn(seed, cluster, start) {
  const random = randomFor(seed);
  const { path } = scratch();
  const maxOpenFiles = String([2, 5, 100][random(3)]);
  const args = [
    ...cluster.to,
    '--follow',
    '--checkpoint',
    path('checkpoint'),
    '--max-open-files',
    maxOpenFiles,
  ];
  args.push('--key-regex', '^\\S+', path('pods/*/*/*.log*'));
  const pods = [];
  const live = [];
  const warnings = [];
  let shipper = start(args);
  let isPaused = false;

  function addPod() {
    const name = `pod-${pods.length}`;
    pods.push(new Pod(path(`pods/${name}`), name, ROTATIONS[random(ROTATIONS.length)]));
    live.push(pods.at(-1));
  }
  async function resume() {
    if (isPaused) await cluster.resume();
    isPaused = false;
  }
  async function sentNumbers() {
    const numbers = new Map(pods.map(({ name }) => [name, []]));
    for (const value of await cluster.read()) {
      const [, name, number, padding] = /^(pod-\d+) (\d+) (\.*)$/.exec(value) ?? [];
      if (padding?.length !== (number * 37) % 150) throw new Error(`A line was garbled: ${value}`);
      numbers.get(name).push(Number(number));
    }
    return numbers;
  }
  async function allArrive(some) {
    await resume();
    shipper ??= start(args);
    for (const pod of some) if (live.includes(pod)) pod.write(0);
    const haveArrived = async () => {
      const numbers = await sentNumbers();
      const counts = (countOf) => some.map((pod) => `${pod.name} (${pod.rotation}): ${countOf(pod)}`);
      expect(counts(({ name }) => new Set(numbers.get(name)).size)).toEqual(
        counts(({ lineCount }) => lineCount),
      );
    };
    await vi.waitFor(haveArrived, { timeout: 90_000, interval: 100 });
  }
  async function stop() {
    await resume();
    warnings.push(...((await shipper?.stop()) ?? []));
    shipper = undefined;
  }

  while (pods.length < 6) addPod();
  for (let step = 0; step < STEPS; step++) {
    const pod = live[random(live.length)];
    const choice = random(100);
    if (choice < 50) pod.write([1, 3, 40, 300][random(4)], random(4) === 0);
    else if (choice < 70) pod.rotate(random(2) === 0);
    else if (choice < 86) await sleep([0, 5, 25, 60][random(4)]);
    else if (choice < 90) await (shipper ? stop() : undefined);
    else if (choice < 95) shipper ??= start(args);
    else if (choice < 98) {
      await (isPaused ? cluster.resume() : cluster.pause());
      isPaused = !isPaused;
      // A shipper that is stopped after a failure would wait for the broker.
      onTestFinished(resume);
    } else {
      // Nothing can ship the lines of a pod that is removed before they were read.
      await allArrive([pod]);
      live.splice(live.indexOf(pod), 1)[0].remove();
      addPod();
    }
  }
  await allArrive(pods);
  await stop();
  // A further run sends its one new line for each pod, and nothing else.
  for (const pod of live) pod.write(1);
  await allArrive(pods);
  await stop();
  return { pods, numbers: await sentNumbers(), warnings };
}

/** As in "0-99 0-149", which shows a fault better than thousands of numbers. */
function runsOf(numbers) {
  const starts = numbers.filter((number, index) => number !== numbers[index - 1] + 1);
  const ends = numbers.filter((number, index) => number !== numbers[index + 1] - 1);
  return starts.map((start, index) => `${start}-${ends[index]}`).join(' ');
}

function expectInOrder(pods, numbersOf) {
  const describe = (runs) => pods.map((pod) => `${pod.name} (${pod.rotation}): ${runs(pod)}`);
  const whole = ({ lineCount }) => (lineCount > 0 ? `0-${lineCount - 1}` : '');
  expect(describe(({ name }) => runsOf(numbersOf(name)))).toEqual(describe(whole));
}

function expectEachLineOnce({ pods, numbers, warnings }) {
  // The shipper cannot know whether a removed pod wrote more while it was not running.
  expect(
    warnings.filter((warning) => !/the brokers|to appear|^Holding|is gone\. If it had/.test(warning)),
  ).toEqual([]);
  expectInOrder(pods, (name) => numbers.get(name));
}

async function embedded() {
  const { broker, to, values } = await logsBroker();
  return { to, pause: () => broker.faults.pause(), resume: () => broker.faults.resume(), read: values };
}

it.each(SEEDS)(
  'sends each line once and in order through churn and clean stops, with seed %i',
  async (seed) => {
    expectEachLineOnce(await churn(seed, await embedded(), inProcess));
  },
  180_000,
);

it.each(SEEDS.slice(0, Math.ceil(SEEDS.length / 2)))(
  'loses no line through churn and kills, with seed %i',
  async (seed) => {
    const { pods, numbers } = await churn(seed, await embedded(), killable);
    expectInOrder(pods, (name) => [...new Set(numbers.get(name))]);
  },
  180_000,
);

describeKafka('churn', { nodes: 1 }, (kafka) => {
  it('reaches real Kafka with each line once and in order', async () => {
    const topic = await kafka.createTopic({ partitions: 3 });
    const [{ pause, resume }] = kafka.nodes;
    const read = async () => (await kafka.read(topic)).map(({ value }) => String(value));
    const cluster = { to: ['-b', kafka.brokers, '-t', topic], pause, resume, read };
    expectEachLineOnce(await churn(FIRST_SEED + 1000, cluster, inProcess));
  }, 240_000);
});
