import { AddressBook, Connection, createSaslSource, fixedSource } from '@millrace/connection';
import { checkSecurity } from '@millrace/contract';
import { Metadata } from '@millrace/protocol';
import { onTestFinished } from 'vitest';

/** Connects with a user's options. `ready` rejects, and `closed` resolves, with the failure and `fatal`. */
export function connect(
  { host, port },
  { connectTimeoutMs = 30_000, onReceiving = () => {}, addressBook = new AddressBook(), ...security } = {},
) {
  const { ssl, sasl, provider } = checkSecurity(security);
  const source = sasl && createSaslSource(sasl, provider);
  const closes = [];
  let connection: Connection;
  let ready: Promise<void>;
  const closed = new Promise((resolveClosed) => {
    ready = new Promise((onReady, reject) => {
      const onClose = (reason, fatal) => {
        closes.push(reason);
        resolveClosed({ ...reason, fatal });
        reject(new Error(reason.message));
      };
      const options = {
        clientId: 'test',
        connectTimeoutMs,
        addressBook,
        ssl: ssl && fixedSource(ssl),
        sasl: source,
      };
      connection = new Connection({ host, port }, options, { onReady, onClose, onReceiving });
    });
  });
  ready.catch(() => {});
  onTestFinished(() => {
    connection.destroy();
    source?.close();
  });
  const metadata = (name = 'a') =>
    new Promise((onResponse) => connection.request(Metadata, 12, { topics: [{ name }] }, { onResponse }));
  return { connection, ready, closed, closes, metadata };
}

export const produceBody = (records: Uint8Array[], acks = -1) => ({
  transactionalId: null,
  acks,
  timeoutMs: 1000,
  topicData: [{ name: 'a', partitionData: [{ index: 0, records }] }],
});
