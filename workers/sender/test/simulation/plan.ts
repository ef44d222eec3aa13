import { BLOCK_BYTES } from '@millrace/shared-memory';
import { HARSH_INCIDENTS, PASSING_INCIDENTS } from './incidents';
import { RELEASES } from './releases';
import { HARSH_WEATHER, PASSING_WEATHER } from './weather';

/** A healthy cluster and the producer's defaults. */
export function calmPlan(changes = {}) {
  return {
    release: RELEASES.latest,
    brokerCount: 3,
    brokersAmongSeeds: 0,
    topics: [{ name: 'a', partitionCount: 3, config: { maxBatchBytes: Infinity, validates: true } }],
    latencyMs: 1,
    contention: 0,
    threadCount: 1,
    arenaBytes: 256 * 1024,
    stormMs: 0,
    weather: new Map(),
    ...changes,
    settings: {
      acks: -1,
      idempotent: true,
      lingerMs: 5,
      lingersAdaptively: false,
      batchBytes: 1000,
      // The sender uses this only as the cap on unread reports, and the checks need every report whole.
      bufferBytes: Infinity,
      maxRequestBytes: 1_000_000,
      requestTimeoutMs: 30_000,
      deliveryTimeoutMs: 120_000,
      metadataMaxAgeMs: 300_000,
      allowAutoTopicCreation: false,
      transactionalId: null,
      transactionTimeoutMs: 600_000,
      ...changes.settings,
    },
  };
}

const MODES = {
  idempotent: {},
  transactional: { transactionalId: 'simulated' },
  'acks=1': { idempotent: false, acks: 1 },
  'acks=0': { idempotent: false, acks: 0 },
};

/** Each run turns on only some faults, so that rare paths are not always drowned by common ones. */
export function randomPlan(dice) {
  const mode = dice.pick([
    ...Array(6).fill('idempotent'),
    ...Array(4).fill('transactional'),
    'acks=1',
    'acks=0',
  ]);
  const isHarsh = dice.chance(0.5);
  const stormMs = dice.pick([200, 1000, 3000, 8000]);
  const requestTimeoutMs = dice.pick([300, 1500, 1500, 5000, 30_000]);
  // A silent connection takes a request timeout to notice, and the next address tried may be silent too.
  // Where two brokers disagree for good about a topic's id, it takes some twenty answers to change sides.
  const recoveryMs = 2 * requestTimeoutMs + 30_000;
  const share = dice.pick([0.2, 0.5, 0.8]);
  const weather = Object.entries({ ...PASSING_WEATHER, ...(isHarsh && HARSH_WEATHER) })
    .filter(() => dice.chance(share))
    .map(([fault, likelihood]) => [fault, likelihood * dice.next()]);
  const kinds = Object.keys({ ...PASSING_INCIDENTS, ...(isHarsh && HARSH_INCIDENTS) }).filter(() =>
    dice.chance(share),
  );
  return calmPlan({
    mode,
    isHarsh,
    stormMs,
    recoveryMs,
    release: dice.pick(Object.values(RELEASES)),
    brokerCount: dice.between(1, 4),
    brokersAmongSeeds: dice.between(0, 2),
    topics: ['a', 'b'].slice(0, dice.between(1, 2)).map((name) => ({
      name,
      partitionCount: dice.between(1, 3),
      config: { maxBatchBytes: dice.pick([Infinity, Infinity, 250, 100]), validates: true },
    })),
    latencyMs: dice.pick([0.2, 2, 10]),
    contention: dice.pick([0, 0.2]),
    threadCount: dice.between(1, 3),
    arenaBytes: dice.pick([4, 16, 512]) * BLOCK_BYTES,
    promiseFreeShare: dice.pick([0, 0.5, 1]),
    compresses: dice.chance(0.25),
    badRecordShare: dice.pick([0, 0, 0.01, 0.08]),
    oldBurstShare: dice.pick([0, 0, 0.3, 1]),
    burstCount: dice.between(3, 24),
    epochsNearEnd: dice.chance(0.25),
    hasLateRequests: dice.chance(0.7),
    weather: new Map(weather),
    incidents: kinds.length === 0 ? [] : Array.from({ length: dice.between(0, 10) }, () => dice.pick(kinds)),
    settings: {
      ...MODES[mode],
      ...dice.pick([
        { lingerMs: 0 },
        { lingerMs: 5 },
        { lingerMs: 50 },
        ...Array(3).fill({ lingersAdaptively: true }),
      ]),
      batchBytes: dice.pick([1, 100, 400]),
      maxRequestBytes: dice.pick([500, 1_000_000]),
      requestTimeoutMs,
      deliveryTimeoutMs: isHarsh ? dice.pick([400, 1200, 4000, 120_000]) : stormMs + recoveryMs,
      metadataMaxAgeMs: dice.pick([500, 300_000]),
      transactionTimeoutMs: isHarsh && dice.chance(0.2) ? 3000 : 600_000,
    },
  });
}
