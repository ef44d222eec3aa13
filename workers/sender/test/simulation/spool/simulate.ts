import { Dice } from '../dice';
import { scheduleIncidents } from '../incidents';
import { randomPlan } from '../plan';
import { World } from '../world';
import { checkSpool } from './checks';
import { SimulatedDisk } from './disk';
import { Service, SPOOL_INCIDENTS } from './service';

/** Each fault of a single operation of the spool, and its likelihood at most. */
export const DISK_WEATHER = {
  'failed sync': 0.2,
  'failed read': 0.1,
  'file of refused records full': 0.5,
  'codec missing': 0.3,
};

/** The spool's own incidents close the producer, and skipping sequences would have to change the disk too. */
const LEFT_OUT = ['closed with a deadline', 'sequences near their end', 'flush abandoned'];

function spoolPlan(dice) {
  const plan = randomPlan(dice);
  // A broker that is stale for good can hide for ever that a topic was created again, and no timeout ends the wait.
  const leftOut = plan.incidents.includes('topic created again')
    ? [...LEFT_OUT, 'broker stale for good']
    : LEFT_OUT;
  const kinds = Object.keys(SPOOL_INCIDENTS).filter(() => dice.chance(0.6));
  for (const [fault, likelihood] of Object.entries(DISK_WEATHER))
    if (dice.chance(0.3)) plan.weather.set(fault, likelihood * dice.next());
  return {
    ...plan,
    mode: 'spool',
    diskMs: dice.pick([0.1, 1, 10]),
    diskBytes: dice.pick([24_000, 1e9]),
    incidents: plan.incidents.filter((name) => !leftOut.includes(name)),
    spoolIncidents:
      kinds.length === 0 ? [] : Array.from({ length: dice.between(1, 5) }, () => dice.pick(kinds)),
    settings: {
      ...plan.settings,
      acks: -1,
      idempotent: true,
      transactionalId: null,
      maxBlockMs: 60_000,
      bufferBytes: 1e6,
      deliveryTimeoutMs: plan.isHarsh && dice.chance(0.4) ? plan.settings.deliveryTimeoutMs : Infinity,
      spool: {
        directory: 'simulated',
        unknownTopicTimeoutMs: Infinity,
        maxBytes: dice.pick([8000, 16_000, 1e6]),
        memoryBytes: dice.pick([200, 1e6]),
      },
    },
  };
}

/** One run with a spool. Returns null, or what went wrong. */
export function simulateSpool(seed, { tally, onTrace, changes } = {}) {
  const dice = new Dice(seed);
  const plan = { ...spoolPlan(dice), ...changes };
  const world = new World(plan, dice, { tally, onTrace, createDisk: (each) => new SimulatedDisk(each) });
  world.trace?.(
    `Kafka ${plan.release.name}, ${plan.isHarsh ? 'harsh' : 'passing'} faults for ${plan.stormMs} ms`,
  );
  world.trace?.(JSON.stringify(world.settings));
  try {
    scheduleIncidents(world);
    const service = new Service(world);
    world.run();
    checkSpool(world, service);
    return null;
  } catch (error) {
    world.trace?.(error.stack);
    return `Seed ${seed}: ${error.message} Replay it with: npm run simulate -- --spool --seed ${seed}`;
  }
}
