/** Short timeouts, few threads and small internal topics. None of these changes the protocol. */
const QUICK = {
  'num.network.threads': 2,
  'num.io.threads': 2,
  'background.threads': 2,
  'log.index.size.max.bytes': 1 << 20,
  'broker.heartbeat.interval.ms': 250,
  'group.initial.rebalance.delay.ms': 0,
};

/** A failed node is noticed in seconds. A lone node keeps the defaults, so a busy machine cannot fence it. */
const QUICK_FAILOVER = {
  'broker.session.timeout.ms': 3000,
  'replica.lag.time.max.ms': 5000,
  'replica.fetch.backoff.ms': 200,
  'leader.imbalance.check.interval.seconds': 5,
};

/** Clients use `listeners`. Brokers and the Java tool use INTERNAL, which no test secures or cuts. */
export function serverProperties(plan, plans, options) {
  const replicas = plans.length;
  const inSync = Math.min(2, replicas);
  const each = (describe) => plan.listeners.map(describe).join(',');
  const internal = `INTERNAL://127.0.0.1:${plan.internalPort}`;
  const properties = {
    'process.roles': 'broker,controller',
    'node.id': plan.id,
    'broker.rack': `rack-${plan.id}`,
    'log.dirs': plan.logDirectory,
    'controller.quorum.voters': plans
      .map((other) => `${other.id}@127.0.0.1:${other.controllerPort}`)
      .join(','),
    'controller.listener.names': 'CONTROLLER',
    'inter.broker.listener.name': 'INTERNAL',
    listeners: `${each(({ name, boundPort }) => `${name}://127.0.0.1:${boundPort}`)},${internal},CONTROLLER://127.0.0.1:${plan.controllerPort}`,
    'advertised.listeners': `${each(({ name, address }) => `${name}://${address}`)},${internal}`,
    'listener.security.protocol.map': `${each(({ name, protocol }) => `${name}:${protocol}`)},INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT`,
    'default.replication.factor': replicas,
    'min.insync.replicas': inSync,
    'offsets.topic.num.partitions': 1,
    'offsets.topic.replication.factor': replicas,
    'transaction.state.log.num.partitions': 1,
    'transaction.state.log.replication.factor': replicas,
    'transaction.state.log.min.isr': inSync,
    'log.cleaner.dedupe.buffer.size': 4 << 20,
    ...(options.benchmark ? {} : QUICK),
    ...(replicas > 1 && !options.benchmark ? QUICK_FAILOVER : {}),
    ...(options.acls && {
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS',
    }),
    ...options.properties,
  };
  const escaped = (value) =>
    String(value)
      .replaceAll('\\', '\\\\')
      .replaceAll('\n', '\\n')
      .replace(/[^ -~]/g, unicodeEscape);
  return Object.entries(properties)
    .map(([name, value]) => `${name}=${escaped(value)}\n`)
    .join('');
}

const unicodeEscape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

export function formatArguments(clusterId, { features = {}, scramUsers = [] }) {
  return [
    `--cluster-id=${clusterId}`,
    ...Object.entries(features).map(([name, level]) => `--feature=${name}=${level}`),
    ...scramUsers.map(
      ({ mechanism, username, password }) =>
        `--add-scram=${mechanism.toUpperCase()}=[name="${username}",password="${password}"]`,
    ),
  ];
}
