import { KafkaError } from '@millrace/protocol';
import { Doubt } from '../../src/core/batch';
import { endpointOf } from './cluster-model';

/** Written from Kafka's behaviour and by number, so that a slip in the core's own table shows. */
export const PRODUCE_ERRORS = {
  passing: [2, 3, 5, 6, 7, 9, 13, 19, 20, 51, 56, 74, 100, 103],
  refusing: [-1, 17, 18, 21, 29, 32, 43, 48, 76, 87, 120, 999],
  sequence: [45, 47, 59],
  fatal: [31, 35, 49, 53, 90],
  /** Only these say that a record will never be taken. */
  aboutRecords: [10, 18, 32, 87],
  /** Every code of the protocol and one that it lacks, but for those that state a fact about sequences. */
  all: [-1, ...Array.from({ length: 133 }, (_, index) => index + 1), 999].filter(
    (code) => code !== 45 && code !== 46,
  ),
  /** A broker may answer these after it has appended the batch. */
  afterAppend: [-1, 3, 6, 7, 13, 20, 56, 999],
};

/** Returns the reply. */
export function produce(world, broker, version, body) {
  const nodeEndpoints = [];
  const responses = body.topicData.map(({ name, topicId, partitionData }) => {
    const { topics } = world.cluster;
    const topic = version >= 13 ? [...topics.values()].find(({ id }) => id === topicId) : topics.get(name);
    const partitionResponses = [];
    for (const { index, records } of partitionData) {
      const log = topic?.logs[index];
      const answer = {
        index,
        baseOffset: -1,
        logAppendTimeMs: -1,
        logStartOffset: log?.startOffset ?? -1,
        recordErrors: [],
        errorMessage: null,
        currentLeader: { leaderId: -1, leaderEpoch: -1 },
        ...(log
          ? withWeather(world, () => store(world, broker, version, log, records[0]))
          : { errorCode: !topic && version >= 13 ? 100 : 3 }),
      };
      const mayHint = version >= 10 && !broker.staleView && log?.leader && log.leader !== broker;
      if (mayHint && answer.errorCode === KafkaError.NOT_LEADER_OR_FOLLOWER) {
        answer.currentLeader = { leaderId: log.leader.id, leaderEpoch: log.leaderEpoch };
        nodeEndpoints.push(endpointOf(log.leader));
        world.count('leader hint');
      }
      world.count(`produce error ${answer.errorCode}`);
      if (log && world.disk) countRareAnswers(world, log, answer);
      world.trace?.(
        `  ${name}/${index} ${describe(records[0])}: ${answer.errorCode} at ${answer.baseOffset}`,
      );
      if (!world.weather.strikes('partition left out')) partitionResponses.push(answer);
    }
    return version >= 13
      ? { name: '', topicId, partitionResponses }
      : { name, topicId: null, partitionResponses };
  });
  return { responses, nodeEndpoints };
}

function countRareAnswers(world, { topic, index }, { errorCode, logStartOffset }) {
  const { probe, queue = [] } = world.core.metadata.topic(topic.name).partitions[index] ?? {};
  if (errorCode === 59 && logStartOffset === -1 && probe?.skipped > 0)
    world.count('state in doubt while a later batch is probed');
  if (errorCode === 45 && queue[0]?.doubt === Doubt.underOtherNumbers && !queue[0].isCountedAsRepeat)
    world.count('part of a batch in doubt not recognised');
}

function describe({ records, stamp }) {
  return `records ${records.map(({ id }) => id)} as ${stamp.producerId}.${stamp.epoch}#${stamp.sequence}`;
}

function withWeather(world, storeBatch) {
  const { weather, dice } = world;
  if (world.settings.idempotent && weather.strikes('producer state in doubt'))
    return { errorCode: 59, logStartOffset: -1 };
  const errorCode = weather.produceError();
  if (errorCode === KafkaError.NONE) return storeBatch();
  if (PRODUCE_ERRORS.fatal.includes(errorCode)) world.mayBeFatal = true;
  if (PRODUCE_ERRORS.afterAppend.includes(errorCode) && dice.chance(0.6)) storeBatch();
  return { errorCode };
}

function store(world, broker, version, log, { records, stamp, byteLength }) {
  const { topic } = log;
  if (topic.isDenied) return { errorCode: KafkaError.TOPIC_AUTHORIZATION_FAILED };
  if (log.leader !== broker) return { errorCode: KafkaError.NOT_LEADER_OR_FOLLOWER };
  // A sweep drops the late requests, and could not drop the one that is being served.
  if (world.weather.strikes('producers swept by timestamp') && !world.isServingLate) log.sweepProducers();
  const isV2 = stamp.transactional && version >= 12;
  const state = log.producers.get(stamp.producerId);
  if (stamp.transactional && !(state?.inTransaction && state.epoch === stamp.epoch)) {
    const errorCode = world.coordinator.admit(log, stamp, isV2);
    if (errorCode !== KafkaError.NONE) return { errorCode };
  }
  if (byteLength > topic.maxBatchBytes) {
    if (records.length === 1) records[0].deservesFailure = true;
    return { errorCode: KafkaError.MESSAGE_TOO_LARGE };
  }
  const bad = topic.validates ? records.filter((record) => record.isBad) : [];
  if (bad.length === 0) return log.append(records, stamp, isV2);
  const named = version >= 8 ? bad : [];
  for (const record of bad) record.deservesFailure = true;
  if (named.length > 0 && named.length < records.length) world.count('bad records named');
  return {
    errorCode: KafkaError.INVALID_RECORD,
    recordErrors: named.map((record) => ({
      batchIndex: records.indexOf(record),
      batchIndexErrorMessage: 'bad',
    })),
  };
}
