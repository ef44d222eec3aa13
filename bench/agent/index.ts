import { parseArgs } from 'node:util';
import { chosen, positiveInteger } from '../lib/arguments';
import { describeMachine, publish } from '../lib/publish';
import { startSink } from '../lib/sink';
import { removeLogs } from './pods';
import { quiet } from './quiet';
import { cri, files, latency, restart } from './rows';
import { collector, describePeers, millrace, rsyslog, syslogNg } from './shippers';
import { verify } from './verify';

const ROWS = { quiet, files, latency, cri, restart };
const PEERS = { 'syslog-ng': syslogNg, rsyslog, collector };

export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      peers: { type: 'string' },
      runs: { type: 'string', default: '3' },
      gigabytes: { type: 'string', default: '5' },
      lines: { type: 'string', default: '2000000' },
      seconds: { type: 'string', default: '5' },
      publish: { type: 'boolean', default: false },
    },
  });
  const names = chosen('rows', values.rows, Object.keys(ROWS) as (keyof typeof ROWS)[]);
  const peerNames =
    values.peers === 'none'
      ? []
      : chosen('peers', values.peers, Object.keys(PEERS) as (keyof typeof PEERS)[]);
  const peers = peerNames.map((name) => PEERS[name]);
  const versions = describePeers(peers);
  const runs = positiveInteger('runs', values.runs);
  const backlogBytes = positiveInteger('gigabytes', values.gigabytes) * 1e9;
  const lines = positiveInteger('lines', values.lines);
  const seconds = positiveInteger('seconds', values.seconds);
  process.once('exit', removeLogs);
  for (const shipper of [millrace, ...peers]) await verify(shipper);
  for (const name of names) {
    const sink = await startSink();
    const table = await ROWS[name]({ sink, peers, runs, backlogBytes, lines, seconds }).finally(() =>
      sink.stop(),
    );
    const date = new Date().toISOString().slice(0, 10);
    const size = {
      quiet: '',
      files: '',
      latency: ` beside ${values.gigabytes} GB`,
      cri: ` of ${lines.toLocaleString('en-US')} lines`,
      restart: '',
    }[name];
    const method = `${runs === 1 ? 'One run' : `Medians of ${runs} runs`}${size}, measured on ${date} on ${describeMachine()}.`;
    const text = `${table}\n\n${method}${name === 'restart' ? '' : versions}`;
    console.log(`${text}\n`);
    if (values.publish) publish('docs/agent.md', `agent-${name}`, text);
  }
}
