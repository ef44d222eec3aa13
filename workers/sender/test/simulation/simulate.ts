import { check } from './checks';
import { Dice } from './dice';
import { scheduleIncidents } from './incidents';
import { randomPlan } from './plan';
import { Program } from './program';
import { World } from './world';

/** One run. Returns null, or what went wrong. `tally` counts the situations met, and `onTrace` gets each event. */
export function simulate(seed, { tally, onTrace, changes } = {}) {
  const dice = new Dice(seed);
  const plan = { ...randomPlan(dice), ...changes };
  const world = new World(plan, dice, { tally, onTrace });
  const program = new Program(world);
  world.trace?.(
    `Kafka ${plan.release.name}, ${plan.isHarsh ? 'harsh' : 'passing'} faults for ${plan.stormMs} ms`,
  );
  world.trace?.(JSON.stringify(world.settings));
  try {
    scheduleIncidents(world);
    program.start(program.writeThroughStorm());
    world.run();
    check(world, program);
    return null;
  } catch (error) {
    world.trace?.(error.stack);
    return `Seed ${seed} (${plan.mode}): ${error.message} Replay it with: npm run simulate -- --seed ${seed}`;
  }
}
