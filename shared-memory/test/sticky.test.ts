import { Arena, Deque, QuotaId, SenderTopics, TopicView, Writer } from '@millrace/shared-memory';
import { expect, it, onTestFinished, vi } from 'vitest';

const BATCH_BYTES = 64 * 1024;

/** Writers 1 and 2 have both filled a batch of partition 3. The next random partition is 8. */
function meet() {
  const random = vi.spyOn(Math, 'random').mockReturnValue(0.7);
  onTestFinished(() => random.mockRestore());
  const arena = Arena.create(16 * BATCH_BYTES);
  const deques = Int32Array.from(new SenderTopics(arena).addDeques(12));
  for (const deque of deques) arena.words[deque + Deque.quota] = QuotaId.firstBroker;
  const moveOn = (writer) => {
    const { sticky, topics } = new Writer(arena, { slot: writer, writer }, BATCH_BYTES);
    const topic = Object.assign(new TopicView(topics, 'logs'), {
      deques,
      queues: new Map(),
      stickyPartition: 3,
      stickyBytes: BATCH_BYTES / 2,
    });
    sticky.moveOn(topic);
    return topic.stickyPartition;
  };
  const wrote = (writer, partition, { isOpen }) => {
    arena.words[deques[partition] + Deque.lastWriter] = writer;
    arena.words[deques[partition] + Deque.openTag] = Number(isOpen);
  };
  wrote(1, 3, { isOpen: false });
  return { moveOn, wrote };
}

it('parts two threads that leave one batch at the same moment', () => {
  const { moveOn } = meet();
  expect([moveOn(1), moveOn(2)]).toEqual([4, 8]);
});

it("passes over another thread's open batch, but not its closed one", () => {
  const { moveOn, wrote } = meet();
  wrote(2, 4, { isOpen: true });
  wrote(2, 5, { isOpen: false });
  expect(moveOn(1)).toBe(5);
});
