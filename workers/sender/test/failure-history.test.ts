import { failure } from '@millrace/contract';
import { MAX_TOPICS } from '@millrace/shared-memory';
import { expect, it } from 'vitest';
import { FailureHistory } from '../src/batches/failure-history';

it("still fails a topic's flush when more topics have failed than are remembered", () => {
  const history = new FailureHistory();
  const refusal = failure('BROKER_ERROR', 'Refused.');
  const [link, flushed] = [{}, {}];
  history.note('first', { failure: refusal, count: 1 }, true);
  history.markReported(flushed);
  for (let topic = 0; topic <= MAX_TOPICS; topic++)
    history.note(`topic-${topic}`, { failure: refusal, count: 2 + topic }, false);
  expect(history.unreported(link, 'first')).toBe(refusal);
  expect(history.unreported(flushed, 'first')).toBeNull();
});
