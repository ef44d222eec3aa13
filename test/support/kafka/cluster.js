import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { kafkaClient } from './client.js';
import { installKafka, LATEST_VERSION } from './install.js';
import { afterThisProcess, FAST_START, FULL_SPEED, startJvm } from './jvm.js';
import { freePort } from './ports.js';
import { formatArguments, serverProperties } from './properties.js';
import { startProxy } from './proxy.js';

/**
 * @typedef {object} KafkaOptions
 * @property {string} [version] A release on Maven Central, 3.9 or later.
 * @property {number} [nodes] Each is both broker and controller.
 * @property {number} [port] The first node's plaintext port. Free ports are chosen otherwise.
 * @property {Record<string, unknown>} [properties] Server properties, which override ours.
 * @property {Record<string, string>} [listeners] More listeners: a name and its protocol, such as `SASL_SSL`.
 * @property {string} [advertisedHost] `127.0.0.1`, or a name for it.
 * @property {{ mechanism: string, username: string, password: string }[]} [scramUsers]
 * @property {Record<string, number>} [features] Such as `{ 'transaction.version': 1 }`.
 * @property {boolean} [acls] Turns the authorizer on. Clients that do not log in may still do anything.
 * @property {boolean} [proxied] Routes clients through this thread, so that connections can be cut.
 * @property {boolean} [benchmark] Kafka's usual threads, compiler and collector, instead of a quick start.
 * @property {string} [parentDirectory] Where its folder is made. The default is the temporary directory.
 * @property {number} [heapMb]
 * @property {string[]} [jvmFlags]
 */

/**
 * Starts real Apache Kafka on loopback. It ends with `stop()`, or with this process.
 * @param {KafkaOptions} options
 */
export async function startKafka(options = {}) {
  const { version = LATEST_VERSION, nodes: nodeCount = 1 } = options;
  const classPath = await installKafka(version);
  const directory = mkdtempSync(join(options.parentDirectory ?? tmpdir(), 'millrace-kafka-'));
  const cancelRemoval = afterThisProcess('sleep 1; rm -rf "$1"', directory);
  const plans = await Promise.all(
    Array.from({ length: nodeCount }, (_, index) => planNode(index + 1, directory, options)),
  );
  const format = formatArguments(randomBytes(16).toString('base64url'), options);
  const nodes = await Promise.all(
    plans.map((plan) => {
      const file = join(directory, `node-${plan.id}.properties`);
      writeFileSync(file, serverProperties(plan, plans, options));
      const logFile = join(directory, `node-${plan.id}.log`);
      return createNode(plan, {
        classPath,
        flags: brokerFlags(options),
        main: 'Broker',
        args: [file, ...format],
        logFile,
      });
    }),
  );
  const tool = startJvm({
    classPath,
    flags: ['-Xmx512m', ...FAST_START],
    main: 'Tool',
    args: [plans.map((plan) => `127.0.0.1:${plan.internalPort}`).join(',')],
    logFile: join(directory, 'tool.log'),
  });

  async function stop() {
    await Promise.all([tool.end('SIGKILL'), ...nodes.map((node) => node.dispose())]);
    rmSync(directory, { recursive: true, force: true });
    cancelRemoval();
  }

  try {
    const [toolPort] = await Promise.all([tool.ready, ...nodes.map((node) => node.start())]);
    const listeners = Object.fromEntries(
      plans[0].listeners.map(({ name }, index) => [
        name,
        plans.map((plan) => plan.listeners[index].address).join(','),
      ]),
    );
    const description = { version, nodeCount, directory, toolPort, listeners, brokers: listeners.PLAINTEXT };
    return { ...kafkaClient(description), description, nodes, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function brokerFlags({ benchmark = false, heapMb = benchmark ? 1024 : 384, jvmFlags = [] }) {
  return [`-Xms${heapMb}m`, `-Xmx${heapMb}m`, ...(benchmark ? FULL_SPEED : FAST_START), ...jvmFlags];
}

async function planNode(id, directory, options) {
  const listeners = [];
  for (const [name, protocol] of Object.entries({ PLAINTEXT: 'PLAINTEXT', ...options.listeners })) {
    const port = (id === 1 && name === 'PLAINTEXT' && options.port) || (await freePort());
    const boundPort = options.proxied ? await freePort() : port;
    listeners.push({
      name,
      protocol,
      port,
      boundPort,
      address: `${options.advertisedHost ?? '127.0.0.1'}:${port}`,
    });
  }
  const logDirectory = join(directory, `node-${id}`);
  return { id, listeners, logDirectory, internalPort: await freePort(), controllerPort: await freePort() };
}

async function createNode({ id, listeners, logDirectory }, launch) {
  const proxied = listeners.filter(({ port, boundPort }) => port !== boundPort);
  const proxies = await Promise.all(proxied.map(({ port, boundPort }) => startProxy(port, boundPort)));
  let jvm;

  function eachProxy(act) {
    if (proxies.length === 0) throw new Error('To cut connections, start Kafka with { proxied: true }.');
    return proxies.map(act);
  }

  return {
    id,
    address: listeners[0].address,
    logDirectory,
    get pid() {
      return jvm.pid;
    },
    /** The last of its warnings and errors. */
    logEnd: () => jvm.logEnd(),
    /** Resolves once the node serves clients. */
    async start() {
      jvm = startJvm(launch);
      await jvm.ready;
    },
    /** A controlled shutdown, which hands leadership over first. */
    stop: () => jvm.end('SIGTERM'),
    kill: () => jvm.end('SIGKILL'),
    async restart() {
      await this.stop();
      await this.start();
    },
    /** Resolves once the node has stopped. */
    pause: () => jvm.pause(),
    resume: () => jvm.resume(),
    /** Returns how many connections were cut. */
    cutConnections: () => eachProxy((proxy) => proxy.cut()).reduce((sum, count) => sum + count),
    /** On the present connections requests still arrive, but no reply comes back. */
    dropReplies: () => void eachProxy((proxy) => proxy.dropReplies()),
    async dispose() {
      for (const proxy of proxies) proxy.close();
      await jvm?.end('SIGKILL');
    },
  };
}
