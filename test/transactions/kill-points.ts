// Kills a shipper at a chosen step of a commit, from outside: the product has no hooks for tests.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pathToFileURL } from 'node:url';
import {
  AddOffsetsToTxn,
  EndTxn,
  InitProducerId,
  OffsetFetch,
  Produce,
  TxnOffsetCommit,
} from '@millrace/protocol';
import { listen } from '../support/mock-peer';
import { workerFile } from '../support/worker-file';

/** `lost` never reaches the broker, `done` is answered, and `late` arrives when the next run has taken the id. */
const request = (api, fate) => ({ name: `${api.name} ${fate}`, api, fate });
const save = (line, when) => ({ name: `${when} the ${line} line`, line, when });

/** In the order in which a run meets them. */
export const killPoints = (protocol) => [
  request(InitProducerId, 'done'),
  request(OffsetFetch, 'lost'),
  request(Produce, 'done'),
  request(Produce, 'late'),
  ...['before', 'inside', 'after'].map((when) => save('pending', when)),
  ...(protocol === 1 ? [request(AddOffsetsToTxn, 'done')] : []),
  ...['lost', 'done'].map((fate) => request(TxnOffsetCommit, fate)),
  ...['lost', 'late', 'done'].map((fate) => request(EndTxn, fate)),
  ...['before', 'inside', 'after'].map((when) => save('committed', when)),
];

/** Node's flags for a process that kills itself at the `nth` such save. */
export const killAtSave = ({ line, when }, nth) => [
  '--import',
  `${pathToFileURL(workerFile(import.meta.url, 'kill-at-save'))}?${new URLSearchParams({ line, when, nth })}`,
];

/** Another address for the broker, through which one shipper at a time can be killed at a request. */
export async function startKillingRelay(address) {
  let armed: { api: { key: number }; fate: string; nth: number; kill(): void } | undefined;
  let late: (() => void) | undefined;
  const server = createServer({ noDelay: true }, (client) => {
    const broker = connect({ port: Number(address.split(':')[1]), host: '127.0.0.1', noDelay: true });
    let unread = Buffer.alloc(0);
    let isTaken = false;
    for (const socket of [client, broker]) socket.on('error', () => {});
    broker.on('close', () => client.destroy()).on('data', (data) => isTaken || client.write(data));
    client.on('close', () => isTaken || broker.end());
    client.on('data', (data) => {
      unread = Buffer.concat([unread, data]);
      while (!isTaken && unread.length >= 4 && unread.length >= 4 + unread.readInt32BE()) {
        const frame = unread.subarray(0, 4 + unread.readInt32BE());
        unread = unread.subarray(frame.length);
        const key = frame.readInt16BE(4);
        if (key === OffsetFetch.key) late?.();
        isTaken = key === armed?.api.key && --armed.nth === 0;
        if (isTaken) void strike(armed, broker, frame);
        else broker.write(frame);
      }
    });
  });

  async function strike({ fate, kill }, broker, frame) {
    armed = undefined;
    if (fate === 'done') {
      broker.write(frame);
      await once(broker, 'data');
    }
    kill();
    if (fate !== 'late') return broker.destroy();
    const earlier = late;
    late = () => {
      late = undefined;
      earlier?.();
      broker.end(frame);
    };
  }

  return {
    address: (await listen(server)).address,
    arm(point, nth, kill) {
      armed = { ...point, nth, kill };
    },
  };
}
