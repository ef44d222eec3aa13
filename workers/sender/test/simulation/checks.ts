import { Gauge, hasPendingRecords, pendingRecords } from '@millrace/shared-memory';
import { checkPool } from '../../../../shared-memory/test/rig';

/** An outcome may wait for a paused writer's lock, and for its batch to be split and decompressed. */
const MAX_LATENESS_MS = 30;

const isVisible = ({ fate }) => fate === 'committed';

/** Throws at the first promise that a finished run has broken. */
export function check(world, program) {
  const { application, core, plan, release } = world;
  world.require(world.hasExited, 'The close never ended');
  application.assumeDelivered(application.records);
  world.require(program.isFinished, 'A call never returned');
  checkArena(world);
  const { fatal } = core.context;
  const cannotBump = release.isAncient && /before Kafka 2\.5/.test(fatal?.message);
  world.require(
    !fatal || world.mayBeFatal || cannotBump,
    `The producer gave up for no reason: ${fatal?.message}`,
  );
  for (const record of application.records) checkOutcome(world, record);
  const repeats =
    world.settings.acks === 0 ? [] : world.cluster.logs.flatMap((log) => checkOrder(world, log));
  world.require(
    new Set(repeats).size <= world.arena.gauge(Gauge.possibleDuplicates),
    `Records ${repeats} are stored twice, and were not counted`,
  );
  if (repeats.length > 0) world.count('repeat counted');
  for (const transaction of program.transactions) checkTransaction(world, transaction);
  if (!plan.isHarsh && !fatal) checkNoNeedlessFailure(world, program);
}

/** Every block is free again, and the counters agree with what the threads were told. */
function checkArena(world) {
  const { arena, application } = world;
  checkPool(arena);
  world.require(!hasPendingRecords(arena) && pendingRecords(arena) === 0, 'Records still count as pending');
  for (const [gauge, written] of [
    [Gauge.delivered, undefined],
    [Gauge.failed, 'no'],
    [Gauge.unknown, 'maybe'],
  ]) {
    const told = application.records.filter(({ outcome }) => outcome.error?.written === written).length;
    world.require(
      arena.gauge(gauge) === told,
      `${arena.gauge(gauge)} records count as ${Gauge[gauge]}, not ${told}`,
    );
  }
}

function checkOutcome(world, { id, outcome, copies, appendedAtMs, settledAtMs }) {
  const { error, offset } = outcome;
  const { acks, deliveryTimeoutMs } = world.settings;
  if (settledAtMs > appendedAtMs + deliveryTimeoutMs + MAX_LATENESS_MS)
    world.require(false, `Record ${id} outlived its timeout`);
  if (error) world.count(`failed, written: ${error.written}`);
  else world.count('delivered');
  if (error?.written === 'no' && copies.length > 0)
    world.require(false, `Record ${id} is "not written", yet stored`);
  if (error || acks === 0 || copies.some((copy) => offset === null || copy.offset === offset)) return;
  world.require(false, `Record ${id} is "delivered" at offset ${offset}, yet not stored there`);
}

/**
 * With sequences, each record is stored once and in order. Without, its first copy is in order if it was delivered.
 * Returns the records that are stored again because the broker had forgotten their producer.
 */
function checkOrder(world, log) {
  const { idempotent } = world.settings;
  const seen = new Set();
  const repeats = [];
  let last = null;
  for (const entry of log.entries) {
    const { record, producerId } = entry;
    if (record.lane !== log.lane) world.require(false, `Record ${record.id} is in the wrong partition`);
    if (record.isUnguarded || !isVisible(entry)) continue;
    if (idempotent && seen.has(record)) {
      world.require(log.lane.wasSwept, `Record ${record.id} is stored twice`);
      repeats.push(record.id);
    }
    // Only an epoch can shut out a late copy of a batch that has failed, and a new producer id has none in common.
    const mayStray = record.outcome.error && (!idempotent || producerId !== last?.producerId);
    if (last && record.id < last.record.id) {
      if (!seen.has(record) && !mayStray)
        world.require(false, `Record ${record.id} is stored after ${last.record.id}`);
    } else last = entry;
    seen.add(record);
  }
  return repeats;
}

function checkTransaction(world, { number, records, sentOffsets, wantedCommit, error }) {
  const parts = records.map(({ copies }) => copies);
  if (sentOffsets) parts.push(world.coordinator.offsets.filter(({ offset }) => offset === number));
  const visible = parts.filter((copies) => copies.some(isVisible)).length;
  const verdict =
    error?.code === 'TRANSACTION_UNKNOWN' ? 'unknown' : wantedCommit && !error ? 'committed' : 'aborted';
  const allowed = { committed: [parts.length], aborted: [0], unknown: [0, parts.length] }[verdict];
  world.count(`transaction ${verdict}`);
  world.require(
    allowed.includes(visible),
    `Transaction ${number} is "${verdict}", yet ${visible} of its ${parts.length} parts are visible`,
  );
  world.require(!parts.flat().some(({ fate }) => fate === 'open'), `Transaction ${number} hangs`);
}

/** Where every fault passes within the delivery timeout, a failure needs one of a few reasons. */
function checkNoNeedlessFailure(world, program) {
  const excused = new Set(world.application.records.filter((record) => hasReasonToFail(world, record)));
  for (const { number, records, wantedCommit, error } of program.transactions) {
    const hasReason = records.some((record) => excused.has(record) || isGone(world, record.lane));
    world.require(!error || hasReason, `Transaction ${number} failed for no reason: ${error?.message}`);
    if (hasReason || !wantedCommit) for (const record of records) excused.add(record);
  }
  const victim = world.application.records.find((record) => record.outcome.error && !excused.has(record));
  world.require(!victim, `Record ${victim?.id} failed for no reason: ${victim?.outcome.error.message}`);
}

const isGone = (world, { topic, index }) => index >= (world.fewestPartitions.get(topic) ?? Infinity);

function hasReasonToFail(world, record) {
  const { lane, id } = record;
  const { error } = record.outcome;
  if (!error) return false;
  if (record.deservesFailure || isGone(world, lane)) return true;
  if (world.core.transactions)
    return (lane.hasLostState || lane.wasSwept) && [45, 48, 59].includes(error.kafkaCode);
  if (![45, 59].includes(error.kafkaCode)) return false;
  if (error.written === 'no') return record.isUnguarded;
  // Its own fate is unknown, and the broker has forgotten the batch before it, or that one's fate is unknown too.
  return (
    lane.hasLostState ||
    lane.wasSwept ||
    lane.records.some((other) => other.id < id && other.outcome.error?.written === 'maybe')
  );
}
