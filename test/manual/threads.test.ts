import { expect, it } from 'vitest';
import { brokerForTest, projectWith } from './support';

it.each([
  ['README.md', ['hello.mjs'], 'orders', 1],
  ['README.md', ['threads.mjs'], 'events', 40_000],
  ['docs/threads.md', ['workers.mjs'], 'readings', 40_000],
  ['docs/threads.md', ['pool.mjs', 'task.mjs'], 'greetings', 1],
])('%s: %j delivers its records, and ends', async (page, names, topic, count) => {
  const { broker, values } = await brokerForTest();
  const { code, text } = await projectWith(page, names, { brokers: broker.address }).node(names[0]).exited;
  expect(code, text).toBe(0);
  expect(values(topic)).toHaveLength(count);
});
