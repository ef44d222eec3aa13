import { SpoolLog } from '@millrace/spool';
import { afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { PartitionBacklog } from '../src/batches/spool/partition-backlog';
import { Refusals } from '../src/batches/spool/refusals';
import { SpooledPayload } from '../src/batches/spool/spooled-payload';
import { TopicBacklog } from '../src/batches/spool/topic-backlog';
import { BatchQueue } from '../src/core/batch-queue';
import { Probe } from '../src/core/probe';
import { NO_SUCH_PARTITION } from '../src/core/topic';
import { HARSH_INCIDENTS, PASSING_INCIDENTS } from './simulation/incidents';
import { PRODUCE_ERRORS } from './simulation/produce-model';
import { runScript } from './simulation/script';
import { simulate } from './simulation/simulate';
import { SPOOL_INCIDENTS } from './simulation/spool/service';
import { DISK_WEATHER, simulateSpool } from './simulation/spool/simulate';
import { HARSH_WEATHER, PASSING_WEATHER } from './simulation/weather';

const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

afterEach(() => vi.restoreAllMocks());

describe('1,000 seeds of the sender against a faulty cluster', () => {
  const tally = new Map();
  let violations: string[];
  beforeAll(() => {
    violations = upTo(1000)
      .map((seed) => simulate(seed, { tally }))
      .filter(Boolean);
  });

  it('break no promise', () => {
    expect(violations).toEqual([]);
  });

  it('meet every fault and every error', () => {
    const { passing, refusing, sequence, fatal } = PRODUCE_ERRORS;
    const situations = [
      ...Object.keys({ ...PASSING_WEATHER, ...HARSH_WEATHER, ...PASSING_INCIDENTS, ...HARSH_INCIDENTS }),
      ...[10, 46, ...passing, ...refusing, ...sequence, ...fatal].map((code) => `produce error ${code}`),
      'bad records named',
      'batch let past a gap',
      'closed in the storm',
      'failure reported',
      'record staged',
      'waited for room',
      'expired while the socket held it',
      'failed, written: maybe',
      'failed, written: no',
      'late EndTxn met the next transaction, v1',
      'late EndTxn met the next transaction, v2',
      'leader hint',
      'pipeline full',
      'producer forgotten by timestamp',
      'producer id replaced',
      'repeat counted',
      'repeat recognised',
      'sequence wrapped',
      'stale metadata',
      'throttled',
      'topic released',
      'turn ended with an awaited record',
      'transaction aborted',
      'transaction committed',
      'transaction timed out',
      'transaction unknown',
    ];
    expect(situations.filter((situation) => !tally.has(situation))).toEqual([]);
  });
});

it('lets go of an expired batch that a socket still holds when the producer has closed', () => {
  runScript({ settings: { deliveryTimeoutMs: 400 } }, function* ({ world, cluster, partitions, send }) {
    yield* send(partitions[0]);
    cluster.setState(cluster.brokers[0], 'frozen');
    while (!world.tally.has('expired while the socket held it')) yield* send(partitions[0]);
    world.mayBeFatal = true;
    world.application.close(0);
  });
});

it.each([
  ['without a spool', simulate, /is stored after|failed for no reason.*OUT_OF_ORDER/],
  ['with a spool', simulateSpool, /were lost/],
])('finds the fault of pipelining behind an old timestamp, %s', (_, run, violation) => {
  const faults = { 'producers swept by timestamp': 0.5, 'passing error': 0.3, 'reply lost': 0.1 };
  const changes = {
    incidents: [],
    spoolIncidents: [],
    oldBurstShare: 0.5,
    weather: new Map(Object.entries(faults)),
  };
  // With its clock two days behind, the sender takes every timestamp for a recent one, and so has no rule against it.
  const withoutRule = { ...changes, wallClockErrorMs: -48 * 3_600_000 };
  const seed = upTo(300).find((each) => violation.test(run(each, { changes: withoutRule }) ?? ''));
  expect(seed).toBeDefined();
  expect(run(seed, { changes })).toBeNull();
});

it('replays a seed event for event', () => {
  function traceOf(seed) {
    const lines = [];
    simulate(seed, { onTrace: (line) => lines.push(line) });
    return lines;
  }
  for (let seed = 1; seed <= 20; seed++) expect(traceOf(seed)).toEqual(traceOf(seed));
  expect(traceOf(1)).not.toEqual(traceOf(2));
});

describe('250 seeds with a spool, a faulty disk and restarts', () => {
  const tally = new Map();
  let violations: string[];
  beforeAll(() => {
    violations = upTo(250)
      .map((seed) => simulateSpool(seed, { tally }))
      .filter(Boolean);
  });

  it('break no promise', () => {
    expect(violations).toEqual([]);
  });

  it.each([
    ['all snapshots damaged or removed', 3049],
    ['part of a batch in doubt not recognised', 53],
    ['renumbered batch in doubt at a restart of its broker', 1853],
    ['gone partition restarted with records half moved', 882],
    ['partition finished while the log was read for it', 247],
    ['placed records behind staged ones that expire', 18103],
    ['topic released while a thread waits for room', 60],
    ['burst of refusals on a small disk', 13351],
    ['probe of a batch without records', 709],
    ['compaction met a full disk', 68],
    ['state in doubt while a later batch is probed', 2383],
  ])('nor does a seed with the rare situation: %s', (situation, seed) => {
    const met = new Map();
    expect(simulateSpool(seed, { tally: met })).toBeNull();
    expect([...met.keys()]).toContain(situation);
  });

  it('nor does a flush whose record is moved from a gone partition and then refused', () => {
    const { tellRefused } = TopicBacklog.prototype;
    let isBeyondAFlush = false;
    const spy = vi.spyOn(TopicBacklog.prototype, 'tellRefused');
    spy.mockImplementation(function (payload, ...rest) {
      const { offset } = payload.records;
      const flushes = [...this.parts.flushes.underWay.values()];
      isBeyondAFlush ||= offset < this.movedEndOffset && flushes.some(({ endOffset }) => endOffset <= offset);
      tellRefused.call(this, payload, ...rest);
    });
    expect(simulateSpool(168)).toBeNull();
    expect(isBeyondAFlush).toBe(true);
  });

  it('nor does a probe that meets a batch which is too large, before one that is stored', () => {
    const { onAttemptFailed } = BatchQueue.prototype;
    const probeErrors = [];
    const spy = vi.spyOn(BatchQueue.prototype, 'onAttemptFailed');
    spy.mockImplementation(function (batch, error, unknown) {
      if (this.probe.skipped > 0) probeErrors.push(error.kafkaError);
      return onAttemptFailed.call(this, batch, error, unknown);
    });
    expect(simulateSpool(147)).toBeNull();
    expect(probeErrors).toContain('MESSAGE_TOO_LARGE');
  });

  it.each([69, 11999])('nor does a broker that loses its state between two batches (%i)', (seed) => {
    const conclude = vi.spyOn(Probe.prototype, 'conclude');
    expect(simulateSpool(seed)).toBeNull();
    expect(conclude).toHaveReturnedWith(false);
  });

  it.each([78533, 96637])(
    'nor does a small disk that fills while handlers have refused records (%i)',
    (seed) => {
      const holdsUp = vi.spyOn(Refusals.prototype, 'holdsUp');
      expect(simulateSpool(seed)).toBeNull();
      expect(holdsUp).toHaveReturnedWith(true);
    },
  );

  it('nor does a batch that is refused while it waits for its codec', () => {
    const onUnreadable = vi.spyOn(PartitionBacklog.prototype, 'onUnreadable');
    expect(simulateSpool(95452)).toBeNull();
    expect(onUnreadable.mock.contexts.map(({ partition }) => partition.index)).toContain(NO_SUCH_PARTITION);
  });

  it('nor does a moved record that its deleted topic had, and that then times out', () => {
    const onFailed = vi.spyOn(PartitionBacklog.prototype, 'onFailed');
    expect(simulateSpool(67992)).toBeNull();
    const fates = onFailed.mock.calls.map(([{ failure }, reason]) => [reason.written, failure.written]);
    expect(fates).toContainEqual(['no', 'maybe']);
  });

  it('nor does a divided batch whose piece is much older than the whole', () => {
    const divide = vi.spyOn(SpooledPayload.prototype, 'divide');
    expect(simulateSpool(93)).toBeNull();
    const { contexts, results } = divide.mock;
    const ageGapsMs = results.flatMap(({ value: pieces }, call) =>
      pieces.map((piece) => contexts[call].maxTimestamp - piece.maxTimestamp),
    );
    expect(Math.max(...ageGapsMs)).toBeGreaterThan(24 * 3_600_000);
  });

  it('moves only batches that an earlier commit names, so no power cut leaves them in both places', () => {
    const { commit } = SpoolLog.prototype;
    const areNamed = [];
    vi.spyOn(SpoolLog.prototype, 'commit').mockImplementation(function (progress, writes) {
      for (const { topic, replaces } of writes.map(({ head }) => head).filter((head) => head.replaces)) {
        const { partitions } = this.state.snapshot().topics.find(({ name }) => name === topic);
        const source = partitions.find(({ partition }) => partition === replaces.partition);
        areNamed.push(source?.batches.some(({ fromOffset }) => fromOffset === replaces.fromOffset));
      }
      return commit.call(this, progress, writes);
    });
    expect(simulateSpool(10)).toBeNull();
    expect(new Set(areNamed)).toEqual(new Set([true]));
  });

  it('does not write the same progress over and over for a broker that gives no offsets', () => {
    const { onAcknowledged } = BatchQueue.prototype;
    const acknowledged = vi.spyOn(BatchQueue.prototype, 'onAcknowledged');
    acknowledged.mockImplementation(function (batch, acknowledgement) {
      return onAcknowledged.call(this, batch, { ...acknowledgement, baseOffset: null });
    });
    const commit = vi.spyOn(SpoolLog.prototype, 'commit');
    const calm = { incidents: [], spoolIncidents: [], weather: new Map(), latencyMs: 50, diskMs: 0.1 };
    const violations = upTo(10).map((seed) => simulateSpool(seed, { changes: calm }));
    const ofProgressOnly = commit.mock.calls.filter(([, writes]) => writes.length === 0);
    expect(violations.filter(Boolean)).toEqual([]);
    expect(ofProgressOnly.length).toBeLessThan(4 * acknowledged.mock.calls.length);
  });

  it('keeps its records under every error code that the protocol has', () => {
    const met = new Map();
    const changes = { isHarsh: true, weather: new Map([['refusing error', 0.5]]) };
    expect(
      upTo(150)
        .map((seed) => simulateSpool(seed, { tally: met, changes }))
        .filter(Boolean),
    ).toEqual([]);
    expect([...PRODUCE_ERRORS.all, 45].filter((code) => !met.has(`produce error ${code}`))).toEqual([]);
  });

  it('meet every fault', () => {
    const situations = [
      ...Object.keys({ ...SPOOL_INCIDENTS, ...DISK_WEATHER }),
      'damage reported',
      'delivered across a restart',
      'directory change lost',
      'handler failed',
      'handler finished',
      'handler hung',
      'moved from a partition that is gone',
      'possible duplicates counted',
      'producer forgotten by timestamp',
      'refused records filed',
      'waited for the directory',
      'restart with a batch in doubt',
      'segment compacted',
      'unsynced write torn',
      'write met a full disk',
    ];
    expect(situations.filter((situation) => !tally.has(situation))).toEqual([]);
  });
});
