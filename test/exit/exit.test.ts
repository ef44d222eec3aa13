import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { countNumbered } from '../kills/numbered';
import { brokerForTest } from '../kills/support';
import { workerFile } from '../support/worker-file';

const COUNT = 2000;
/** Nothing leaves of itself in the time that a test has, and a slow machine does not miss the bound. */
const PATIENT = { lingerMs: 100_000, flushOnExitMs: 50_000 };

/** Runs the steps of `program.worker.ts` as a process. */
function start(broker, steps, options = {}) {
  const job = { steps, count: COUNT, options: { brokers: broker.address, ...PATIENT, ...options } };
  const child = spawn(process.execPath, [workerFile(import.meta.url, 'program'), JSON.stringify(job)]);
  onTestFinished(() => void child.kill('SIGKILL'));
  let stdout = '';
  child.stdout.on('data', (data) => {
    stdout += data;
  });
  const ended = Promise.all([once(child, 'close'), text(child.stderr)]).then(([[code, signal], stderr]) => ({
    code,
    signal,
    stdout,
    stderr,
    records: broker.records('exit'),
    get stored() {
      return countNumbered(this.records);
    },
  }));
  return { child, ended };
}

const run = async (steps, options = {}) => start(await brokerForTest(), steps, options).ended;

/** The broker misbehaves only once the program has connected. */
async function runAfter(fault, steps, options = {}) {
  const broker = await brokerForTest();
  const { child, ended } = start(broker, ['connect', 'awaitParent', ...steps], options);
  await once(child.stdout, 'data');
  child.stdin.end();
  await fault(broker.faults, child);
  return ended;
}

const refuse = (faults) => faults.failProduce({ error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });

describe('a natural exit', () => {
  it('is not held up by an idle producer, which listens for no signal but SIGTERM', async () => {
    expect(await run(['connect', 'printSignalListeners'])).toMatchObject({
      code: 0,
      stdout: '[1,0,0]\n',
      stderr: '',
    });
  });

  it('waits for delivery, however short the bound for other exits', async () => {
    const pauseAWhile = async (faults, child) => {
      faults.pause();
      await sleep(300);
      expect(child.exitCode).toBe(null);
      faults.resume();
    };
    const result = await runAfter(pauseAWhile, ['append'], { flushOnExitMs: 0 });
    expect(result).toMatchObject({ code: 0, stderr: '', stored: [COUNT] });
  });

  it('waits for the records of other threads, and for sends that wait for room', async () => {
    const options = { flushOnExitMs: 0, bufferBytes: 64 * 1024, lingerMs: 5 };
    const result = await run(['startWritersThatFreeze', 'send'], options);
    expect(result).toMatchObject({ code: 0, stderr: '', stored: [COUNT, COUNT, COUNT] });
  });

  it('ends when the records expire, and says so', async () => {
    const result = await runAfter((faults) => faults.pause(), ['append'], {
      lingerMs: 5,
      deliveryTimeoutMs: 1500,
    });
    expect(result.stderr).toMatch(/DELIVERY_TIMEOUT.*records were not/);
  });
});

describe.each([
  ['process.exit()', 'exit', 7],
  ['an uncaught error', 'throw', 1],
  ['an unhandled rejection', 'reject', 1],
])('%s', (_, ending, code) => {
  it('delivers the very first sends, which still wait for metadata', async () => {
    const result = await run(['send', ending]);
    expect(result).toMatchObject({ code, stored: [COUNT] });
    expect(result.stderr).not.toContain('millrace:');
  });

  it('delivers the records of every thread', async () => {
    const result = await run(['connect', 'startWritersThatFreeze', 'append', ending]);
    expect(result).toMatchObject({ code, stored: [COUNT, COUNT, COUNT] });
  });
});

describe('process.exit()', () => {
  it('delivers first sends that are more than the buffer holds', async () => {
    const result = await run(['send', 'exit'], { bufferBytes: 64 * 1024, compression: 'gzip' });
    expect(result).toMatchObject({ code: 7, stderr: '', stored: [COUNT] });
  });

  it('delivers the sends of other threads that still wait for room', async () => {
    const result = await run(['startWritersThatSend', 'exit'], { bufferBytes: 64 * 1024 });
    expect(result).toMatchObject({ code: 7, stderr: '', stored: [undefined, COUNT, COUNT] });
  });

  it('counts those among the records that are left', async () => {
    const options = { bufferBytes: 64 * 1024, flushOnExitMs: 200 };
    const { stderr } = await runAfter((faults) => faults.pause(), ['startWritersThatSend', 'exit'], options);
    expect(stderr).toContain(`millrace: ${2 * COUNT} records were not acknowledged at exit`);
  });

  it('ends while other threads keep appending, with all that they had appended', async () => {
    const steps = ['startWritersThatNeverStop', 'printAccepted', 'exit'];
    const { code, stdout, records } = await run(steps, { bufferBytes: 256 * 1024 });
    expect(code).toBe(7);
    // Of what they appended after the call, any part may have arrived.
    const accepted = JSON.parse(stdout);
    const earlier = records.filter(({ key }) => {
      const [writer, number] = String(key).split(':').map(Number);
      return number < accepted[writer];
    });
    expect(countNumbered(earlier)).toEqual([undefined, accepted[1], accepted[2]]);
  });

  it('gives up at the bound, and says how many records are left', async () => {
    const result = await runAfter((faults) => faults.pause(), ['append', 'exit'], { flushOnExitMs: 200 });
    expect(result).toMatchObject({ code: 7, stored: [] });
    expect(result.stderr).toMatch(new RegExp(`^millrace: ${COUNT} records were not acknowledged at exit`));
  });

  it('waits a moment with that for the reader of a full pipe', async () => {
    const job = { steps: ['append', 'fillStandardError', 'exit'], count: COUNT };
    const broker = await brokerForTest();
    broker.faults.pause();
    const options = { brokers: broker.address, flushOnExitMs: 1 };
    const child = spawn(process.execPath, [
      workerFile(import.meta.url, 'program'),
      JSON.stringify({ ...job, options }),
    ]);
    onTestFinished(() => void child.kill('SIGKILL'));
    const stderr = child.stderr.pipe(new PassThrough());
    await once(child.stdout, 'data');
    await sleep(100);
    expect(await text(stderr)).toContain(`.millrace: ${COUNT} records were not acknowledged at exit`);
  });

  it.each(['append', 'send'])('says so if the broker refuses what was given to %s', async (method) => {
    const result = await runAfter(refuse, [method, 'exit']);
    expect(result.code).toBe(7);
    expect(result.stderr).toMatch(/^millrace: .*TOPIC_AUTHORIZATION_FAILED/);
  });

  it("lets the program's own exit listener append and call flushSync", async () => {
    expect(await run(['appendInExitListener', 'exit'])).toMatchObject({
      code: 7,
      stderr: '',
      stored: [COUNT],
    });
  });
});

describe('SIGTERM', () => {
  const ENDED = { code: null, signal: 'SIGTERM', stderr: '' };

  it('delivers the records of every thread, and then ends the process', async () => {
    const result = await run(['startWritersThatFreeze', 'send', 'terminate']);
    expect(result).toMatchObject({ ...ENDED, stored: [COUNT, COUNT, COUNT] });
  });

  it('ends process 1 with status 143', async () => {
    const result = await run(['append', 'terminate', 'becomeProcess1']);
    expect(result).toMatchObject({ code: 143, stored: [COUNT] });
  });

  it.each(['on', 'once', 'prependOnceListener'])(
    'is left to a listener that the program adds by %s',
    async (method) => {
      const result = await run(['connect', 'append', 'terminate'], { listensBy: method });
      expect(result).toMatchObject({
        code: 0,
        stdout: `${JSON.stringify({ others: 0, pending: COUNT })}\n`,
        stored: [COUNT],
      });
    },
  );

  it('flushes after a listener that raises it again only if it is alone, as signal-exit does', async () => {
    expect(await run(['raiseAgainIfAlone', 'terminate'])).toMatchObject({ ...ENDED, stored: [COUNT] });
  });

  it('gives onError what the bound has stranded', async () => {
    const options = { printsFailures: true, flushOnExitMs: 50 };
    const { signal, stdout } = await runAfter((faults) => faults.pause(), ['append', 'terminate'], options);
    expect([signal, stdout.match(/"0:/g).length]).toEqual(['SIGTERM', COUNT]);
  });

  it('has no listener with flushOnExitMs 0, or once the producer is closed', async () => {
    expect((await run(['printSignalListeners'], { flushOnExitMs: 0 })).stdout).toBe('[0,0,0]\n');
    expect((await run(['close', 'printSignalListeners'])).stdout).toBe('[0,0,0]\n');
  });
});

it('gives the dead letters of an exit the rest of its time, and does not hand them back', async () => {
  const broker = await brokerForTest();
  broker.faults.failProduce({ topic: 'exit', error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
  broker.faults.failProduce({ topic: 'dead', error: 'NOT_ENOUGH_REPLICAS' });
  const { stderr } = await start(broker, ['connect', 'append', 'exit'], { sendsDeadLetters: true }).ended;
  expect([stderr, broker.records('dead').length]).toEqual(['', COUNT]);
});

describe('onError', () => {
  const pause = (faults) => faults.pause();
  const keysOf = (...writers) =>
    writers.flatMap((writer) => Array.from({ length: COUNT }, (_, number) => `${writer}:${number}`)).sort();
  const reportedKeys = ({ stdout }) =>
    stdout
      .trim()
      .split('\n')
      .flatMap((line) => JSON.parse(line).keys ?? [])
      .sort();
  const options = { printsFailures: true, flushOnExitMs: 50 };

  it.each(['exit', 'throw'])('gets the records of every thread that are stranded by %s', async (ending) => {
    const result = await runAfter(pause, ['startWritersWithOnErrorThatFreeze', 'append', ending], options);
    expect(reportedKeys(result)).toEqual(keysOf(0, 1, 2));
  });

  it('gets stranded records that have promises, whether they are in the buffer or wait for it', async () => {
    const result = await runAfter(pause, ['send', 'exit'], { ...options, bufferBytes: 64 * 1024 });
    expect(result.code).toBe(7);
    expect(reportedKeys(result)).toEqual(keysOf(0));
  });

  it('gets the failures that a frozen thread has not read when the process runs out of work', async () => {
    const result = await runAfter(refuse, ['startWritersWithOnErrorThatFreeze'], options);
    expect(result.code).toBe(0);
    expect(reportedKeys(result)).toEqual(keysOf(1, 2));
  });

  it("gets nothing that the program's own exit listener goes on to flush", async () => {
    const result = await run(['flushInExitListener', 'append', 'exit'], { ...options, flushOnExitMs: 0 });
    expect(result).toMatchObject({ stdout: '', stderr: '', stored: [COUNT] });
  });
});

it('delivers the dead letters for failures that an exit takes from other threads', async () => {
  const broker = await brokerForTest();
  broker.faults.failProduce({ topic: 'exit', error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
  const steps = ['connect', 'startWritersWithOnErrorThatFreeze', 'flushAndIgnoreFailures', 'exit'];
  const { code } = await start(broker, steps, { sendsDeadLetters: true }).ended;
  expect([code, broker.records('dead').length]).toEqual([7, 2 * COUNT]);
});
