import { PRODUCE_ERRORS } from './produce-model';

/** Each fault of a single request, and its likelihood at most. */
export const PASSING_WEATHER = {
  'request lost': 0.1,
  'reply lost': 0.1,
  'slow request': 0.1,
  'connection refused': 0.4,
  'partition left out': 0.03,
  'passing error': 0.3,
  'producer state in doubt': 0.03,
  'producers swept by timestamp': 1,
  'useless metadata': 0.3,
  'topic error': 0.3,
  'coordinator busy': 0.3,
  'EndTxn held up': 0.6,
};

/** These fail records by right. */
export const HARSH_WEATHER = {
  'refusing error': 0.1,
  'sequence error': 0.05,
  'fatal error': 0.02,
  'coordinator refuses': 0.08,
  'compression fails': 0.03,
};

/** Decides the faults of single requests, until the storm ends. */
export class Weather {
  constructor(world) {
    this.world = world;
  }

  strikes(fault) {
    const { clock, dice, plan } = this.world;
    if (clock.nowMs >= plan.stormMs || !dice.chance(plan.weather.get(fault) ?? 0)) return false;
    this.world.count(fault);
    this.world.trace?.(`weather: ${fault}`);
    return true;
  }

  produceError() {
    const { dice } = this.world;
    if (this.strikes('passing error')) return dice.pick(PRODUCE_ERRORS.passing);
    if (this.strikes('refusing error'))
      return dice.pick(this.world.disk ? PRODUCE_ERRORS.all : PRODUCE_ERRORS.refusing);
    // A spool takes OUT_OF_ORDER_SEQUENCE_NUMBER to mean that the broker knows the producer, so it is never made up.
    if (this.strikes('sequence error'))
      return dice.pick(PRODUCE_ERRORS.sequence.slice(this.world.disk ? 1 : 0));
    return this.strikes('fatal error') ? dice.pick(PRODUCE_ERRORS.fatal) : 0;
  }

  coordinatorError(refusals) {
    const { dice } = this.world;
    if (this.strikes('coordinator busy')) return dice.pick([3, 7, 14, 15, 16, 51]);
    return this.strikes('coordinator refuses') ? dice.pick(refusals) : 0;
  }
}
