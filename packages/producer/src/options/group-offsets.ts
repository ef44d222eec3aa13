import { checkTopicName, type GroupOffsets, type GroupPartitions, refusal } from '@millrace/contract';
import { checkedElsewhere, checkOptions, MAX_INT32, type Rule, rule, text, whole } from './rules';

type TopicOffset = GroupOffsets['offsets'][number];
type TopicPartition = GroupPartitions['partitions'][number];

const isOffset = (value: unknown): boolean =>
  (typeof value === 'string' || typeof value === 'bigint' || Number.isSafeInteger(value)) &&
  /^\d{1,19}$/.test(String(value)) &&
  BigInt(String(value)) < 2n ** 63n;

const GROUP_RULES: Record<keyof GroupOffsets, Rule> = {
  groupId: text(1, 32_767),
  generationId: whole(-1, MAX_INT32),
  memberId: text(0, 32_767),
  groupInstanceId: text(1, 32_767),
  offsets: rule('an array of { topic, partition, offset }', Array.isArray),
};

const OFFSET_RULES: Record<keyof TopicOffset, Rule> = {
  topic: checkedElsewhere,
  partition: whole(0, MAX_INT32),
  offset: rule('a whole number, 0 or more, as a number, bigint or string', isOffset),
  metadata: text(0, 32_767),
};

const SEND_USAGE = 'sendOffsets takes { groupId, offsets: [{ topic, partition, offset }] }.';
const READ_USAGE = 'committedOffsets takes { groupId, partitions: [{ topic, partition }] }.';

function requireFields<T extends object>(given: T, names: (keyof T & string)[], usage: string): T {
  const missing = names.find((name) => given[name] === undefined);
  if (missing === undefined) return given;
  throw refusal('INVALID_OPTION', `${missing} is missing. ${usage}`);
}

function checkOffset(given: TopicOffset): TopicOffset {
  const offset = checkOptions('an offset', given, OFFSET_RULES);
  checkTopicName(requireFields(offset, ['topic', 'partition', 'offset'], SEND_USAGE).topic);
  return offset;
}

function checkPartition(given: TopicPartition): TopicPartition {
  const { topic, partition } = OFFSET_RULES;
  const checked = checkOptions('a partition', given, { topic, partition });
  checkTopicName(requireFields(checked, ['topic', 'partition'], READ_USAGE).topic);
  return checked;
}

/** Returns a copy that the sender can trust. */
export function checkGroupOffsets(given: GroupOffsets): GroupOffsets {
  const group = requireFields(
    checkOptions('sendOffsets', given, GROUP_RULES),
    ['groupId', 'offsets'],
    SEND_USAGE,
  );
  return { ...group, offsets: Array.from(group.offsets, checkOffset) };
}

/** Returns a copy that the sender can trust. */
export function checkGroupPartitions(given: GroupPartitions): GroupPartitions {
  const rules = {
    groupId: GROUP_RULES.groupId,
    partitions: rule('an array of { topic, partition }', Array.isArray),
  };
  const group = requireFields(
    checkOptions('committedOffsets', given, rules),
    ['groupId', 'partitions'],
    READ_USAGE,
  );
  return { ...group, partitions: Array.from(group.partitions, checkPartition) };
}
