import { setTimeout as sleep } from 'node:timers/promises';
import { workerData } from 'node:worker_threads';
import { attach } from 'millrace';
import { Outcome, recordAt } from './workload';

const { handle, topicName, thread, ledger, methodNames, recordsPerSecond, stop } = workerData;
/** With four threads this is more than a 4 MiB buffer holds, so some sends wait for room. */
const MAX_UNSETTLED_RECORDS = 20_000;

const producer = await attach(handle);
const topic = producer.topic(topicName);
let unsettled = 0;
let onSettled = () => {};

function begin(index) {
  ledger.outcomes[index] = Outcome.pending;
  unsettled++;
}

function settle(index, error, delivery) {
  if (ledger.outcomes[index] !== Outcome.pending) {
    // Thrown from outside the callback, where the producer cannot catch it.
    setImmediate(() => {
      throw new Error(`Record ${index} of thread ${thread} had two outcomes.`);
    });
  }
  if (error) {
    ledger.outcomes[index] = error.written === 'no' ? Outcome.notWritten : Outcome.maybeWritten;
  } else {
    ledger.outcomes[index] = Outcome.delivered;
    ledger.partitions[index] = delivery.partition;
    ledger.offsets[index] = delivery.offset ?? -1;
  }
  unsettled--;
  onSettled();
}

function untilUnsettledIsAtMost(limit) {
  return new Promise<void>((resolve) => {
    onSettled = () => unsettled <= limit && resolve();
    onSettled();
  });
}

/** Each writes the records at some positions, and waits for no outcome. */
const methods = {
  send(indexes) {
    for (const index of indexes) {
      begin(index);
      topic.send(recordAt(thread, index)).then(
        (delivery) => settle(index, null, delivery),
        (error) => settle(index, error),
      );
    }
  },
  sendBatch(indexes) {
    indexes.forEach(begin);
    topic
      .sendBatch(indexes.map((index) => recordAt(thread, index)))
      .catch((error) => error.outcomes ?? indexes.map(() => error))
      .then((outcomes) => {
        for (const [at, outcome] of outcomes.entries()) settle(indexes[at], outcome.code && outcome, outcome);
      });
  },
  async tryAppend(indexes) {
    for (const index of indexes) {
      while (!topic.tryAppend(recordAt(thread, index))) await topic.ready();
      ledger.outcomes[index] = Outcome.accepted;
    }
  },
  async tryAppendWithCallback(indexes) {
    for (const index of indexes) {
      begin(index);
      const onOutcome = (error, delivery) => settle(index, error, delivery);
      while (!topic.tryAppend(recordAt(thread, index), onOutcome)) await topic.ready();
    }
  },
  appendSync(indexes) {
    for (const index of indexes) {
      topic.appendSync(recordAt(thread, index));
      ledger.outcomes[index] = Outcome.accepted;
    }
  },
};

const capacity = ledger.outcomes.length;
for (let next = 0, turn = thread; next < capacity && Atomics.load(stop, 0) === 0; turn++) {
  const count = Math.min(1 + ((turn * 389) % (recordsPerSecond ? 100 : 1000)), capacity - next);
  await methods[methodNames[turn % methodNames.length]](Array.from({ length: count }, () => next++));
  await untilUnsettledIsAtMost(MAX_UNSETTLED_RECORDS);
  if (recordsPerSecond) await sleep((1000 * count) / recordsPerSecond);
}
await untilUnsettledIsAtMost(0);
await producer.flush();
await producer.close();
