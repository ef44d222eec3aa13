import { check } from './checks';
import { Dice } from './dice';
import { calmPlan } from './plan';
import { Program } from './program';
import { World } from './world';

/**
 * Runs `steps` on a healthy cluster, so that they cause every fault themselves, and then makes the usual checks.
 * `changes` are to the plan. The first topic's partitions are known by then, and led by the brokers in turn.
 */
export function runScript(changes, steps) {
  const world = new World(calmPlan({ isHarsh: true, ...changes }), new Dice(1));
  const { application, cluster, plan } = world;
  const program = new Program(world);
  for (const log of cluster.logs) log.leader = cluster.brokers[log.index % plan.brokerCount];
  const append = ({ topic, index }, traits) =>
    application.tryAppend(application.creator, topic.name, index, traits).record;
  function* send(partition, traits) {
    const record = append(partition, traits);
    while (!record.outcome) yield* program.pause(5);
    return record;
  }
  function* script() {
    const { partitions } = yield* program.describe(plan.topics[0].name);
    yield* steps({ world, cluster, program, partitions, send, append });
  }
  program.start(script());
  world.run();
  check(world, program);
}

/** Makes the next requests of a kind meet these errors. `kind` is 'produceError' or 'coordinatorError'. */
export function inject(world, kind, ...codes) {
  world.weather[kind] = () => codes.shift() ?? 0;
}

/** Makes a fault of the weather strike so many times from now. */
export function strike(world, fault, times = 1) {
  let left = times;
  world.weather.strikes = (asked) => asked === fault && left-- > 0;
}

export const waitOf = ({ appendedAtMs, settledAtMs }) => settledAtMs - appendedAtMs;
