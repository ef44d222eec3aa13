import { deepStrictEqual } from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { startBroker } from 'millrace/testing';
import { LABELS, namesIn, withApiServer } from './api-server';
import { Pods } from './pods';
import { forgetOffsets, Running } from './running';
import type { Job, Shipper } from './shippers';

const TIME = '2026-03-01T10:00:00.12345Z';
const MESSAGE = ' said "grüß"\tand \\ left';

/** Some lines, and what the one record that they make must hold. */
function sampleOf(kind: Job['kind'], file: string): [lines: string[], expected: object] {
  const source = { file, time: TIME, stream: 'stderr', kubernetes: namesIn(file) };
  const inCri = (content: string) => `${TIME} stderr F ${content}`;
  if (kind === 'cri') return [[inCri(MESSAGE)], { message: MESSAGE, ...source }];
  if (kind === 'json') {
    const fields = { level: 'info', msg: MESSAGE, http: { status: 200 }, note: 'card 4111111111111111.' };
    const lines = [{ level: 'debug' }, fields].map((object) => inCri(JSON.stringify(object)));
    const kubernetes = { ...source.kubernetes, labels: LABELS };
    return [lines, { ...source, kubernetes, fields: { ...fields, note: 'card ***.' } }];
  }
  const time = '01/Mar/2026:10:00:00 +0000';
  const request = { method: 'GET', path: '/a?b=%20', protocol: 'HTTP/1.1' };
  return [
    [`10.0.0.1 - - [${time}] "GET /a?b=%20 HTTP/1.1" 200 7 "https://a/" "curl/8 (x)"`],
    { client: '10.0.0.1', time, ...request, referer: 'https://a/', agent: 'curl/8 (x)' },
  ];
}

/** The sink only counts records, so this first checks that each shipper makes the record that is asked for. */
export async function verify(shippers: Shipper[], kind: Job['kind']): Promise<void> {
  const { files, glob } = new Pods(1);
  const [lines, expected] = sampleOf(kind, files[0]);
  appendFileSync(files[0], `${lines.join('\n')}\n`);
  const topics = shippers.map((_, index) => `verify-${index}`);
  const broker = await startBroker({ topics });
  const sink = {
    address: broker.address,
    received: async (topic: string) => ({ records: broker.records(topic).length }),
  };
  forgetOffsets();
  await withApiServer(files, async (kubeconfig) => {
    const all = shippers.map(
      (shipper, index) => new Running(shipper, sink, { glob, kind, kubeconfig, topic: topics[index] }),
    );
    try {
      for (const running of all) {
        await running.deliveredAll(1);
        const record = JSON.parse(String(broker.records(running.job.topic)[0].value));
        deepStrictEqual(record, { ...record, ...expected });
      }
    } finally {
      for (const running of all) await running.stop();
      await broker.close();
    }
  });
}
