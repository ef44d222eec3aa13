const pickLog = ({ dice, cluster }) => dice.pick(cluster.liveLogs);
const pickTopic = ({ dice, cluster }) => dice.pick([...cluster.topics.values()]);

/** Gives a broker's partitions and coordinator seats to others, or to nobody if none is working. */
function failOver(world, broker) {
  const { cluster, seats } = world;
  for (const log of cluster.liveLogs) if (log.leader === broker) cluster.elect(log, cluster.pickWorking());
  for (const [seat, holder] of seats.entries()) if (holder === broker) seats[seat] = cluster.pickWorking();
}

function outage(state) {
  return (world) => {
    const { cluster, dice } = world;
    const broker = cluster.pickWorking();
    if (!broker) return undefined;
    cluster.setState(broker, state);
    if (dice.chance(0.6)) failOver(world, broker);
    return () => {
      if (!broker.isLost) cluster.setState(broker, 'up');
      failOver(world, undefined);
    };
  };
}

/** Takes one broker out for good, if another can stand in. */
function loseBroker(world, strike) {
  const { cluster } = world;
  const broker = cluster.pickWorking();
  if (!broker || cluster.brokers.some(({ isLost }) => isLost) || cluster.brokers.length < 2) return;
  broker.isLost = true;
  strike(broker);
  failOver(world, broker);
}

/** Changes of the cluster. Each may return what ends it, which happens by the end of the storm. */
export const PASSING_INCIDENTS = {
  'leader moved'(world) {
    const leader = world.cluster.pickWorking();
    if (leader) world.cluster.elect(pickLog(world), leader);
  },
  'no leader'(world) {
    world.cluster.elect(pickLog(world), undefined);
    return () => failOver(world, undefined);
  },
  'coordinator moved'({ cluster, dice, seats }) {
    const seat = dice.between(0, 1);
    seats[seat] = cluster.pickWorking() ?? seats[seat];
  },
  'broker restarted': outage('down'),
  'broker frozen': outage('frozen'),
  'broker unreachable': outage('unreachable'),
  'broker lost for good'(world) {
    loseBroker(world, (broker) =>
      world.cluster.setState(broker, world.dice.pick(['down', 'frozen', 'unreachable'])),
    );
  },
  'broker stale for good'(world) {
    loseBroker(world, (broker) => {
      broker.staleView = world.cluster.view();
    });
  },
  'all brokers replaced'(world) {
    const { cluster, dice } = world;
    const former = cluster.brokers.splice(0);
    const firstId = dice.chance(0.5) ? 1 : former.at(-1).id + 1;
    for (const index of former.keys()) cluster.addBroker(firstId + index);
    for (const broker of former) {
      broker.isLost = true;
      cluster.setState(broker, dice.pick(['down', 'unreachable']));
      failOver(world, broker);
    }
    failOver(world, undefined);
  },
  'metadata lags'({ cluster }) {
    const broker = cluster.pickWorking();
    if (!broker) return undefined;
    broker.staleView ??= cluster.view();
    return () => {
      if (!broker.isLost) broker.staleView = null;
    };
  },
  'quota exceeded'({ cluster, dice }) {
    const broker = dice.pick(cluster.brokers);
    broker.throttleMs = dice.spread(1500);
    return () => {
      broker.throttleMs = 0;
    };
  },
  'idle connections closed'({ cluster, dice }) {
    for (const link of [...dice.pick(cluster.brokers).links]) link.cut();
  },
  'partitions added'(world) {
    if (world.cluster.pickWorking()) world.cluster.addPartitions(pickTopic(world), world.dice.between(1, 2));
  },
  'topic created again'(world) {
    const { cluster, dice } = world;
    if (!cluster.pickWorking()) return undefined;
    const { name, logs, maxBatchBytes, validates } = pickTopic(world);
    const partitionCount = dice.between(1, 4);
    world.dropLateRequests();
    for (const lane of world.lanes.values()) if (lane.topic === name) lane.hasLostState = true;
    world.fewestPartitions.set(
      name,
      Math.min(world.fewestPartitions.get(name) ?? logs.length, partitionCount),
    );
    cluster.createTopic(name, partitionCount, { maxBatchBytes, validates });
    const topic = cluster.topics.get(name);
    if (cluster.topics.size === 1) return undefined;
    // It is missing for a while first.
    cluster.topics.delete(name);
    return () => {
      cluster.topics.set(name, topic);
      for (const log of topic.logs) if (log.leader?.isLost) log.leader = cluster.pickWorking();
    };
  },
  'producer state lost'(world) {
    const log = pickLog(world);
    // Kafka keeps the state of a producer whose transaction is open.
    if (log.entries.some(({ fate }) => fate === 'open')) return;
    world.dropLateRequests();
    log.forgetProducers();
  },
  'thread killed'({ application }) {
    const thread = application.pickThread();
    if (thread === application.creator || !application.isRunning) return;
    thread.die();
    application.startThread();
  },
  'thread killed under a lock'(world) {
    const { application, dice } = world;
    const thread = application.pickThread();
    if (thread === application.creator || !application.isRunning) return;
    const { deques, stagingDeque } = thread.topic(pickTopic(world).name);
    const deque = dice.pick(deques) ?? stagingDeque;
    if (application.awaitLock(thread, deque)) thread.lock(deque);
    thread.die();
    application.startThread();
  },
  'idle topics released'(world) {
    const { topics } = world.sender.parts;
    if (world.hasExited) return;
    const isAwaitingRoom = world.application.threads.some((thread) => thread.isAwaitingRoom);
    for (const state of topics.all()) {
      if (!topics.tryRelease(state)) continue;
      world.count('topic released');
      if (isAwaitingRoom) world.count('topic released while a thread waits for room');
    }
  },
  'flush abandoned'({ application, clock, dice }) {
    if (application.isRunning)
      clock.after(
        dice.spread(100),
        application.flush(() => {}),
      );
  },
  /** Skips two billion records, on both sides. */
  'sequences near their end'(world) {
    if (world.lateRequests.size > 0) return;
    for (const log of world.cluster.liveLogs) {
      const partition = world.core.metadata.topic(log.topic.name).partitions[log.index];
      const [state] = [...log.producers.values()].slice(-1);
      if (!partition || partition.inFlight + partition.queue.length > 0 || partition.hasGap) continue;
      if (state?.epoch !== partition.epoch || state.next !== partition.nextSequence || state.next === 0)
        continue;
      state.next = 2 ** 31 - world.dice.between(1, 10);
      partition.nextSequence = state.next;
      state.batches = [];
    }
  },
};

/** These fail records by right. */
export const HARSH_INCIDENTS = {
  'topic denied'(world) {
    const topic = pickTopic(world);
    topic.isDenied = true;
    return () => {
      topic.isDenied = false;
    };
  },
  'size limit changed'(world) {
    pickTopic(world).maxBatchBytes = world.dice.between(40, 400);
  },
  'validation switched'(world) {
    const topic = pickTopic(world);
    topic.validates = !topic.validates;
  },
  'closed with a deadline'(world) {
    // A transaction that is cut off stays open until it times out, which the checks do not wait for.
    if (world.settings.transactionalId !== null || !world.dice.chance(0.3)) return;
    world.mayBeFatal = true;
    world.count('closed in the storm');
    world.application.close(world.dice.pick([0, 20, 500]));
  },
  'rival producer'(world) {
    if (world.settings.transactionalId === null || !world.dice.chance(0.3)) return;
    world.mayBeFatal = true;
    world.coordinator.fence();
  },
};

export function scheduleIncidents(world) {
  const { clock, dice, plan } = world;
  for (const name of plan.incidents) {
    clock.at(dice.next() * plan.stormMs, () => {
      world.count(name);
      world.trace?.(`incident: ${name}`);
      const end = (PASSING_INCIDENTS[name] ?? HARSH_INCIDENTS[name])(world);
      if (end) clock.at(Math.min(plan.stormMs, clock.nowMs + dice.spread(4 * plan.stormMs)), end);
    });
  }
  clock.at(plan.stormMs + 1, () => failOver(world, undefined));
}
