import { workerData } from 'node:worker_threads';
import { poolProducer } from 'millrace/piscina';

const topic = (await poolProducer()).topic('t');

export default (value) => topic.send({ value });

export const ownData = () => workerData.own;

/** Appends without waiting for any outcome. With `appended`, it then says so and never returns. */
export function append({ prefix, count, appended }) {
  for (let index = 0; index < count; index++) topic.appendSync({ value: `${prefix}-${index}` });
  if (!appended) return;
  Atomics.add(appended, 0, 1);
  for (;;);
}
