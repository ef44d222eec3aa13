import { checkTopicName, type GroupOffsets, refusal } from '@millrace/contract';
import { checkedElsewhere, checkOptions, MAX_INT32, type Rule, rule, text, whole } from './rules';

type TopicOffset = GroupOffsets['offsets'][number];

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

function requireFields<T extends object>(given: T, names: (keyof T & string)[]): T {
  const missing = names.find((name) => given[name] === undefined);
  if (missing === undefined) return given;
  throw refusal(
    'INVALID_OPTION',
    `${missing} is missing. sendOffsets takes { groupId, offsets: [{ topic, partition, offset }] }.`,
  );
}

function checkOffset(given: TopicOffset): TopicOffset {
  const offset = requireFields(checkOptions('an offset', given, OFFSET_RULES), [
    'topic',
    'partition',
    'offset',
  ]);
  checkTopicName(offset.topic);
  return offset;
}

/** Returns a copy that the sender can trust. */
export function checkGroupOffsets(given: GroupOffsets): GroupOffsets {
  const group = requireFields(checkOptions('sendOffsets', given, GROUP_RULES), ['groupId', 'offsets']);
  return { ...group, offsets: Array.from(group.offsets, checkOffset) };
}
