import { failure } from '@millrace/contract';
import { MAX_TOPICS } from '@millrace/shared-memory';
import { expect, it } from 'vitest';
import { TopicFailures } from '../src/batches/topic-failures';

it("still fails a topic's flush when more topics have failed than are remembered", () => {
  const failures = new TopicFailures();
  const refusal = failure('BROKER_ERROR', 'Refused.');
  const link = { promiseFreeFailuresSeen: 0 };
  failures.note('first', refusal, 1);
  failures.notePromiseFree('first', 1);
  for (let topic = 0; topic <= MAX_TOPICS; topic++) failures.note(`topic-${topic}`, refusal, 2 + topic);
  expect(failures.take(link, 'first', Infinity)).toBe(refusal);
  expect(failures.take({ promiseFreeFailuresSeen: 1 }, 'first', Infinity)).toBeNull();
});
