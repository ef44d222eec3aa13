// Stands in for the producer and one partition. The sender has a simulation of its own, so only outcomes matter here.
import { between, operation, pause, world } from './world';

export const kafka = { stored: [], marker: null, isAway: false };

/** One way of a request. It never ends for a shipper that is killed meanwhile. */
async function travel() {
  const { process } = world;
  operation();
  do await pause(kafka.isAway ? 250 : between(1, 8), process);
  while (kafka.isAway);
}

async function request(carryOut) {
  await travel();
  const answer = carryOut?.();
  await travel();
  return answer;
}

function producerInto(store) {
  let last = Promise.resolve();
  function take(values, { onSettled }) {
    last = last.then(() => request(() => store(values))).then(() => onSettled({ failures: [] }));
  }
  const topic = {
    partitions: () => request(() => [{ id: 0, leader: 1 }]),
    tryAppendMany(messages, _, listener) {
      take(
        messages.map(({ value }) => String(value)),
        listener,
      );
      return messages.length;
    },
    tryAppendSlices({ source, starts, ends }, from, to, listener) {
      take(
        [...starts.subarray(from, to)].map((start, at) => source.toString('utf8', start, ends[from + at])),
        listener,
      );
      return to;
    },
  };
  return { topic: () => topic, flush: () => last, close: async () => ({}) };
}

export const attach = async (handle) => handle;

export function createProducer() {
  return {
    ...producerInto((values) => kafka.stored.push(...values)),
    connect: () => request(),
    stats: () => ({ buffer: { oldestRecordAgeMs: 0 }, brokers: [] }),
    committedOffsets: () => request(() => [{ metadata: kafka.marker }]),
    beginTransaction: () =>
      request(() => {
        const values = [];
        const handle = producerInto((more) => values.push(...more));
        let { marker } = kafka;
        return {
          handle,
          sendOffsets: ({ offsets }) =>
            request(() => {
              marker = offsets[0].metadata;
            }),
          abort: () => request(),
          commit: () =>
            handle
              .flush()
              .then(() =>
                request(() => Object.assign(kafka, { marker, stored: [...kafka.stored, ...values] })),
              ),
        };
      }),
  };
}
