import { UNPLACED } from '../../../src/core/topic';

const BURST_OF_REFUSALS = 20;

const topicsOf = ({ sender }) => [...(sender.parts.spool.backlog?.topics.values() ?? [])];
const backlogsOf = (world) => topicsOf(world).flatMap(({ partitions }) => [...partitions.values()]);

/** Counts the rare situations in which a read begins or ends, so that a pinned seed can show that it meets its own. */
export function* observeRead(world, read) {
  const before = backlogsOf(world);
  const isProbing = ({ partition: { probe, queue } }) =>
    probe.skipped > 0 && queue[probe.skipped].payload.needsRecords;
  const hasExpiredStaged = ({ partitions }) =>
    partitions.size > 1 && partitions.get(UNPLACED)?.refused.length > 0;
  const refusals = before.reduce((sum, { refused }) => sum + refused.length, 0);
  if (before.some(isProbing)) world.count('probe of a batch without records');
  if (topicsOf(world).some(hasExpiredStaged)) world.count('placed records behind staged ones that expire');
  if (refusals >= BURST_OF_REFUSALS && world.plan.diskBytes < 1e9)
    world.count('burst of refusals on a small disk');
  const unread = before.filter(({ readOffset, readLimit }) => readOffset < readLimit);
  const bytes = yield* read;
  const after = backlogsOf(world);
  if (unread.some((backlog) => !after.includes(backlog)))
    world.count('partition finished while the log was read for it');
  return bytes;
}
