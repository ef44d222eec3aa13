import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { workerFile } from '../support/worker-file';
import { segmentsIn, setUp, upTo } from './support';

const run = (...args) =>
  promisify(execFile)(process.execPath, [workerFile(import.meta.url, 'service'), ...args], {
    timeout: 50_000,
  }).catch((error) => error);
const linesOf = (values) => values.map((value) => String(JSON.parse(value).line));

it.for([
  ['destination', 'exit', 3],
  ['destination', 'crash', 1],
  ['destination', 'return', 0],
  ['destination', 'kill', 'SIGKILL'],
  ['transport', 'exit', 3],
  ['transport', 'kill', 'SIGKILL'],
])(
  'lines logged through a %s in an outage, ended by %s, reach Kafka with the next producer',
  async ([route, ending, status]) => {
    const { address, directory, open, startKafka, errors } = await setUp();
    const result = await run(address, directory, route, ending);
    expect(result.signal ?? result.code ?? 0, result.stderr).toBe(status);
    expect(result.stderr).not.toContain('millrace:');

    const { values } = await startKafka();
    await open().flush();
    expect(linesOf(values())).toEqual(upTo(1000));
    expect(errors).toEqual([]);
  },
);

it('a program that just ends delivers its records, and leaves nothing in doubt', async () => {
  const { address, directory, startKafka } = await setUp();
  const { values } = await startKafka();
  expect(await run(address, directory, 'destination', 'return')).toEqual({ stdout: '', stderr: '' });
  expect(linesOf(values())).toEqual(upTo(1000));
  expect(segmentsIn(directory)).toEqual([]);
});
