import { deepStrictEqual } from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { startBroker } from 'millrace/testing';
import { Pods } from './pods';
import { forgetOffsets, Running } from './running';
import type { Shipper } from './shippers';

/** The sink only counts records, so this first checks that a shipper makes the record that is asked for. */
export async function verify(shipper: Shipper): Promise<void> {
  const { files, glob } = new Pods(1);
  const [file] = files;
  const [time, message] = ['2026-03-01T10:00:00.12345Z', ' said "grüß"\tand \\ left'];
  appendFileSync(file, `${time} stderr F ${message}\n`);
  const [folder, container] = file.split('/').slice(-3);
  const [namespace, pod, uid] = folder.split('_');

  const broker = await startBroker({ topics: ['verify'] });
  const received = async (topic: string) => ({ records: broker.records(topic).length });
  forgetOffsets();
  const running = new Running(shipper, { address: broker.address, received }, { glob, topic: 'verify' });
  try {
    await running.deliveredAll(1);
    const record = JSON.parse(String(broker.records('verify')[0].value));
    const expected = {
      message,
      file,
      time,
      stream: 'stderr',
      kubernetes: { namespace, pod, uid, container },
    };
    deepStrictEqual(record, { ...record, ...expected });
  } finally {
    await running.stop();
    await broker.close();
  }
}
