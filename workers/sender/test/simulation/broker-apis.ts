import { KafkaError } from '@millrace/protocol';
import { endpointOf } from './cluster-model';
import { produce } from './produce-model';

const { NONE } = KafkaError;

/** Each takes the world, the broker and the request, and returns the reply. */
export const BROKER_APIS = {
  Produce: (world, broker, { version, body }) => produce(world, broker, version, body),
  Metadata: (world, broker, { version, body }) => world.cluster.metadata(broker, version, body),

  FindCoordinator(world, _broker, { version, body }) {
    const seat = world.seats[body.keyType];
    const isAvailable = seat && !world.weather.strikes('coordinator busy');
    const found = isAvailable
      ? { errorCode: NONE, ...endpointOf(seat) }
      : { errorCode: KafkaError.COORDINATOR_NOT_AVAILABLE };
    return version >= 4 ? { coordinators: [found] } : { ...found, coordinators: [] };
  },

  InitProducerId(world, broker, { version, body, isLate }) {
    if (body.transactionalId === null) {
      const errorCode = world.weather.coordinatorError([31]);
      return errorCode === NONE ? world.coordinator.newIdentity() : { errorCode };
    }
    const carried = version >= 3 ? body : { ...body, producerId: -1n, producerEpoch: -1 };
    return coordinate(world, broker, 1, [31, 50, 53], () => world.coordinator.init(carried, isLate));
  },

  AddPartitionsToTxn(world, broker, { body, isLate }) {
    const { v3AndBelowTopics: topics, v3AndBelowProducerId: id, v3AndBelowProducerEpoch: epoch } = body;
    const logsOf = ({ name, partitions }) =>
      partitions.map((index) => world.cluster.topics.get(name)?.logs[index]);
    const faultOf = (log) => (log ? (log.topic.isDenied ? 29 : NONE) : 3);
    const logs = topics.flatMap(logsOf);
    const isFaulty = logs.some((log) => faultOf(log) !== NONE);
    const { errorCode } = isFaulty
      ? { errorCode: KafkaError.OPERATION_NOT_ATTEMPTED }
      : coordinate(world, broker, 1, [-1, 49, 53, 59, 120, 999], () => ({
          errorCode: world.coordinator.add(logs, id, epoch, isLate),
        }));
    return {
      resultsByTopicV3AndBelow: topics.map((topic) => ({
        resultsByPartition: logsOf(topic).map((log) => ({ partitionErrorCode: faultOf(log) || errorCode })),
      })),
    };
  },

  AddOffsetsToTxn: (world, broker, { body, isLate }) =>
    coordinate(world, broker, 1, [30, 53, 120], () => ({
      errorCode: world.coordinator.add([world.coordinator], body.producerId, body.producerEpoch, isLate),
    })),

  TxnOffsetCommit(world, broker, { version, body }) {
    const { errorCode } = coordinate(world, broker, 0, [22, 25, 30, 82], () => ({
      errorCode: world.coordinator.commitOffsets(body, version >= 5),
    }));
    return { topics: body.topics.map(() => ({ partitions: [{ errorCode }] })) };
  },

  EndTxn: (world, broker, { version, body, isLate }) =>
    coordinate(world, broker, 1, [-1, 49, 120], () => world.coordinator.end(body, version >= 5, isLate)),
};

/** `seat` is 0 for the group's coordinator and 1 for the transaction's. */
function coordinate(world, broker, seat, refusals, carryOut) {
  if (world.seats[seat] !== broker) return { errorCode: KafkaError.NOT_COORDINATOR };
  const errorCode = world.weather.coordinatorError(refusals);
  if (errorCode === NONE) return carryOut();
  // These also arise when the coordinator has written its log, but could not confirm that.
  if ([-1, 7, 15, 16].includes(errorCode) && world.dice.chance(0.5)) carryOut();
  if ([49, 53, 120].includes(errorCode)) world.mayBeFatal = true;
  return { errorCode };
}
