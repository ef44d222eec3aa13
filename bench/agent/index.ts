import { parseArgs } from 'node:util';
import { otherCheckout } from '../lib/against';
import { chosen, positiveInteger } from '../lib/arguments';
import { figure, table, withSpread } from '../lib/format';
import { startSink } from '../lib/sink';
import { summarize } from '../lib/statistics';
import { publishLines } from '../ship/publish-lines';
import { files, latency } from './many-files';
import { access, cri, json } from './parsing';
import { removeLogs } from './pods';
import { quiet } from './quiet';
import type { Figures } from './row';
import { collector, describePeers, millrace, millraceOf, rsyslog, syslogNg } from './shippers';

const ROWS = { quiet, json, access, cri, files, latency };
const PEERS = { 'syslog-ng': syslogNg, rsyslog, collector };

function cell(samples: number[], showsSpread: boolean): string {
  if (samples.length === 0) return '–';
  const summary = summarize(samples);
  if (summary.median === Infinity) return 'late';
  return showsSpread && summary.max < Infinity ? withSpread(summary) : figure(summary.median);
}

export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      peers: { type: 'string' },
      runs: { type: 'string', default: '3' },
      gigabytes: { type: 'string', default: '3' },
      lines: { type: 'string', default: '2000000' },
      seconds: { type: 'string', default: '5' },
      against: { type: 'string' },
      publish: { type: 'boolean', default: false },
    },
  });
  if (values.publish && values.peers)
    throw new Error('The manual shows every peer: drop --publish or --peers.');
  const names = chosen('rows', values.rows, Object.keys(ROWS) as (keyof typeof ROWS)[]);
  const peerNames =
    values.peers === 'none'
      ? []
      : chosen('peers', values.peers, Object.keys(PEERS) as (keyof typeof PEERS)[]);
  const peers = peerNames.map((name) => PEERS[name]);
  const against = otherCheckout(values);
  const shippers = [millrace, ...(against ? [millraceOf(against, 'The other checkout')] : []), ...peers];
  const versions = describePeers(peers);
  const runs = positiveInteger('runs', values.runs);
  const sizes = {
    backlogBytes: positiveInteger('gigabytes', values.gigabytes) * 1e9,
    lines: positiveInteger('lines', values.lines),
    seconds: positiveInteger('seconds', values.seconds),
  };
  process.once('exit', removeLogs);
  const figures: Figures = {};
  for (const name of names) {
    const sink = await startSink();
    Object.assign(figures, await ROWS[name]({ sink, shippers, runs, ...sizes }).finally(() => sink.stop()));
  }
  const header = ['Job', ...shippers.map(({ title }) => title)];
  const lines = (showsSpread: boolean) =>
    Object.entries(figures).map(([job, samples]) => [job, ...samples.map((each) => cell(each, showsSpread))]);
  console.log(`${table(header, lines(true))}\n${versions.trim()}`);
  if (values.publish) publishLines('agent', header, lines(false), runs, versions);
}
