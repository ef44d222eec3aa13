import { parseArgs } from 'node:util';
import { chosen, positiveInteger } from '../lib/arguments';
import { eachRow } from '../lib/each-row';
import { describeMachine, publish } from '../lib/publish';
import { startSink } from '../lib/sink';
import { fileSystem, removeFiles } from './disk';
import { backlog, persist, queues, rate } from './rows';

const ROWS = { rate, persist, backlog, queues };

export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      runs: { type: 'string', default: '3' },
      publish: { type: 'boolean', default: false },
    },
  });
  const runs = positiveInteger('runs', values.runs);
  process.once('exit', removeFiles);
  await eachRow(chosen('rows', values.rows, Object.keys(ROWS) as (keyof typeof ROWS)[]), async (name) => {
    const sink = await startSink();
    const table = await ROWS[name](sink, runs).finally(() => sink.stop());
    const date = new Date().toISOString().slice(0, 10);
    const method = `${runs === 1 ? 'One run' : `Medians of ${runs} runs`} on ${fileSystem()}, measured on ${date} on ${describeMachine()}.`;
    const text = `${table}\n\n\`--rows ${name}\`. ${method}`;
    console.log(`${text}\n`);
    if (values.publish) publish('docs/durability.md', `spool-${name}`, text);
    removeFiles();
  });
}
