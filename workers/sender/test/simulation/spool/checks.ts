import { KafkaError } from '@millrace/protocol';
import { Gauge, hasPendingRecords } from '@millrace/shared-memory';
import { checkPool } from '../../../../../shared-memory/test/rig';
import { PRODUCER_EXPIRY_MS } from '../partition-log';
import { PRODUCE_ERRORS } from '../produce-model';
import { EPOCH_MS, idOf } from '../thread';

/** A frame holds one batch, and a record takes at least ten bytes of it. */
const mostRecordsPerFrame = ({ settings }) => Math.ceil(settings.batchBytes / 10);

/** Throws at the first promise that a finished run with a spool has broken. */
export function checkSpool(world, service) {
  const { arena, application, disk } = world;
  world.require(world.hasExited, 'The close never ended');
  world.require(service.program.isFinished, 'A call never returned');
  service.endProcess();
  checkPool(arena);
  world.require(
    !hasPendingRecords(arena) && arena.gauge(Gauge.spooledRecords) === 0,
    'Records still count as pending',
  );
  world.require(
    ![...disk.files.keys()].some((name) => name.endsWith('.spool')),
    'An empty spool kept its segments',
  );
  const mayBeDamaged = service.flippedBytes > 0 || service.hasLostPower;
  world.require(disk.damageReports === 0 || mayBeDamaged, 'An intact spool was reported as damaged');
  for (const record of application.records) if (record.outcome) record.outcomes.push(record.outcome);
  for (const { error, ...line } of disk.refused) {
    const record = application.records[idOf(line)];
    world.require(
      line.timestamp === record.timestamp && line.isPartitionNamed === record.isNamed,
      'A refused line is wrong',
    );
    record.isTaken = true;
    record.outcomes.push({ error: { ...error, kafkaCode: KafkaError[error.kafkaError] }, isRefusal: true });
  }
  checkNoLoss(world, service);
  checkOnceInOrder(world, service);
}

const failureOf = ({ outcomes }) => outcomes.find(({ error }) => error && error.code !== 'SPOOLED')?.error;

/** It never reached the disk, or damage has taken it. */
const hasFailedOutsideSpool = ({ outcomes }) =>
  outcomes.some(({ error, isRefusal }) => error && error.code !== 'SPOOLED' && !isRefusal);

/** Nothing that an operator could mend lets a persisted record leave. */
function mayLeaveSpool({ settings }, { isNamed }, { code, kafkaCode }) {
  if (code.endsWith('_TIMEOUT')) return settings.deliveryTimeoutMs < Infinity;
  return code === 'INVALID_PARTITION' ? isNamed : PRODUCE_ERRORS.aboutRecords.includes(kafkaCode);
}

function checkNoLoss(world, service) {
  const lost = [];
  for (const record of world.application.records) {
    const { id, outcomes, copies, isPersisted, thread } = record;
    const error = failureOf(record);
    if (copies.length > 0)
      world.count(isPersisted && thread.isGone ? 'delivered across a restart' : 'delivered');
    else if (!record.isTaken && !hasFailedOutsideSpool(record) && (isPersisted || !thread.isGone))
      lost.push(id);
    for (const outcome of outcomes.filter(({ isRefusal }) => isRefusal))
      world.require(
        mayLeaveSpool(world, record, outcome.error),
        `Record ${id} left the spool: ${outcome.error.message}`,
      );
    for (const { offset } of outcomes.filter((outcome) => !outcome.error && outcome.offset !== null))
      world.require(
        copies.some((copy) => copy.offset === offset),
        `Record ${id} is not stored at offset ${offset}`,
      );
    if (!error) continue;
    world.count(`failed, written: ${error.written}`);
    const isTold = outcomes.length === 1 && !thread.isGone;
    world.require(
      !isTold || error.written !== 'no' || copies.length === 0,
      `Record ${id} is "not written", yet stored`,
    );
    world.require(
      world.plan.isHarsh || hasReasonToFail(world, record, error),
      `Record ${id} failed for no reason: ${error.message}`,
    );
  }
  world.require(
    lost.length <= service.flippedBytes * mostRecordsPerFrame(world),
    `Records ${lost} were lost`,
  );
}

function hasReasonToFail(world, { deservesFailure, lane }, { code }) {
  const isGone = lane.index >= (world.fewestPartitions.get(lane.topic) ?? Infinity);
  // A broker whose metadata lags may not know of a partition that a staged record names.
  const mayBeUnknown = lane.index >= world.plan.topics.find(({ name }) => name === lane.topic).partitionCount;
  return (
    deservesFailure ||
    isGone ||
    code === 'CLOSED' ||
    code === 'SPOOL_REFUSED' ||
    (code === 'INVALID_PARTITION' && mayBeUnknown)
  );
}

/** A record is stored twice only where it was counted as a possible duplicate, or a broker lost its state unseen. */
function checkOnceInOrder(world, service) {
  const repeated = new Set();
  // A damaged frame is not sent again, so a request of the process before may bring its records late.
  let lateLeft = service.flippedBytes * mostRecordsPerFrame(world);
  for (const log of world.cluster.logs) {
    const seen = new Set();
    let lastId = -1;
    for (const { record } of log.entries) {
      const isMoved = record.lane !== log.lane;
      world.require(
        !isMoved || (!record.isNamed && world.fewestPartitions.has(log.lane.topic)),
        `Record ${record.id} is in the wrong partition`,
      );
      if (isMoved) world.count('moved from a partition that is gone');
      if (record.isUnguarded) continue;
      const mayBeMoved = !record.isNamed && record.lane.index >= world.fewestPartitions.get(log.lane.topic);
      if (seen.has(record)) repeated.add(record);
      else if (!failureOf(record) && !mayBeMoved) {
        // A power cut damages frames too, but only those whose sync had failed, and so were never persisted.
        const mayBeDamaged = world.disk.damageReports > 0 && record.thread.isGone && !record.isPersisted;
        world.require(
          record.id > lastId || mayBeDamaged || lateLeft-- > 0,
          `Record ${record.id} is stored after ${lastId}`,
        );
        lastId = Math.max(lastId, record.id);
      }
      seen.add(record);
    }
  }
  const ids = [...repeated].map(({ id }) => id);
  if (service.possibleDuplicates > 0) world.count('possible duplicates counted');
  world.require(
    // Damage to both copies of the last progress looks like a torn tail.
    repeated.size <= service.possibleDuplicates || service.flippedBytes > 1,
    `Records ${ids} are stored twice, and were not counted`,
  );
  // The sender cannot tell whether a broker has swept a producer whose records are this old.
  const old = world.application.records.filter(
    ({ timestamp }) => timestamp < EPOCH_MS - PRODUCER_EXPIRY_MS / 2,
  );
  const hasExcuse = ({ lane }) =>
    world.plan.isHarsh ||
    lane.hasLostState ||
    old.some((record) => record.lane === lane) ||
    world.fewestPartitions.has(lane.topic) ||
    world.disk.damageReports > 0;
  world.require([...repeated].every(hasExcuse), `Records ${ids} are stored twice`);
}
