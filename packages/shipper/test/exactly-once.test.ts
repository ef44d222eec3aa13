import { appendFileSync, copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { createProducer } from 'millrace';
import { describe, expect, it, onTestFinished } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { startCli } from '../../cli/test/support';
import { formatState, parseCheckpoint } from '../src/checkpoint/format';
import { asText, logsBroker, numbered, shipNow, startShipper, withCheckpoint } from './support';

// Kills, outages and fencing on real Kafka are in test/transactions/shipping.ts.

async function setUp(lines = numbered(0, 3)) {
  const fixture = await withCheckpoint();
  const { broker, checkpoint } = fixture;
  const log = fixture.write('app.log', asText(lines));
  const flags = [...fixture.flags, '--exactly-once', 'one'];
  return {
    ...fixture,
    log,
    flags,
    ship: (...more) => shipNow([...flags, ...more, log]),
    add: (from, to) => appendFileSync(log, asText(numbered(from, to))),
    committed: (from = broker) => from.committedRecords('logs').map(({ value }) => String(value)),
    /** As if the run had been killed between its last commit and the note of it. */
    dropLastSave: () => writeFileSync(checkpoint, readFileSync(checkpoint, 'utf8').replace(/.*\n$/, '')),
  };
}

describe('a run', () => {
  it.each([1, 2])(
    'commits in order on %i threads, and sends an aborted transaction again',
    async (threads) => {
      const lines = numbered(0, 2000);
      const { broker, flags, log, committed, values } = await setUp(lines);
      broker.faults.failProduce({ error: 'INVALID_TXN_STATE', afterAppend: true, times: 2 });
      const { summary } = await shipNow([...flags, log], { threads, chunkBytes: 500, windowBytes: 4000 });
      expect(summary).toMatchObject({ outcome: 'finished', records: 2000, delivered: 2000, failed: 0 });
      expect(committed()).toEqual(lines);
      expect(values().length).toBeGreaterThan(2000);
    },
  );

  it.each([[[]], [['--unordered']]])('commits no line beyond a bad one, with %j', async (more) => {
    const lines = numbered(0, 400);
    const { flags, log, write, committed } = await setUp(lines);
    const transform = write('t.mjs', `export default (line) => line === 'line 123' ? 7n : line;`);
    const tuning = { threads: 2, chunkBytes: 200 };
    const { summary } = await shipNow([...flags, ...more, '--transform', transform, log], tuning);
    expect(summary).toMatchObject({ error: expect.stringContaining('app.log:124'), delivered: 123 });
    expect(committed().sort()).toEqual(lines.slice(0, 123).sort());
    await shipNow([...flags, log]);
    expect(committed().sort()).toEqual(lines.sort());
  });

  it('passes a line that the producer refuses, and reports it once', async () => {
    const long = 'x'.repeat(1990);
    const { ship, committed, path } = await setUp(['a', long, 'b']);
    const { summary, warnings } = await ship('-X', 'message.max.bytes=2000', '--rejects', path('bad'));
    expect(summary).toMatchObject({ outcome: 'finished', delivered: 2, badLines: 1 });
    expect([committed(), warnings.length, readFileSync(path('bad'), 'utf8')]).toEqual([
      ['a', 'b'],
      1,
      `${long}\n`,
    ]);
  });

  it('passes a line that hangs its thread, and one that is bad only when it is sent again', async () => {
    const { ship, write, path, committed } = await setUp(numbered(0, 4));
    const transform = write(
      't.mjs',
      `import { mkdirSync } from 'node:fs';
      export default (line) => {
        if (line === 'line 0') mkdirSync(${JSON.stringify(path('once'))});
        while (line === 'line 2');
        return line;
      };`,
    );
    const flags = ['--transform', transform, '--transform-timeout-ms', '300', '--on-error', 'skip'];
    const { summary } = await ship(...flags);
    expect(summary).toMatchObject({ outcome: 'finished', delivered: 2, records: 2, badLines: 2 });
    expect(committed()).toEqual(['line 1', 'line 3']);
  });

  it('stops at a record that the broker refuses for good, and commits nothing', async () => {
    const { broker, ship, committed } = await setUp();
    broker.faults.failProduce({ error: 'INVALID_RECORD' });
    const { summary } = await ship();
    expect(summary).toMatchObject({
      error: expect.stringContaining('INVALID_RECORD'),
      delivered: 0,
      failed: 3,
    });
    await ship();
    expect(committed()).toEqual(numbered(0, 3));
  });

  it('gives up on lines that are aborted again and again', async () => {
    const { broker, ship } = await setUp();
    broker.faults.failProduce({ error: 'INVALID_TXN_STATE', times: Infinity });
    expect((await ship()).summary.error).toMatch(/INVALID_TXN_STATE.*5 times in a row/);
  });

  it('ends at its stop timeout in an outage, and the next run goes on', async () => {
    const { broker, flags, log, add, committed, ship } = await setUp();
    const shipper = startShipper([...flags, '--follow', '--stop-timeout-ms', '300', log]);
    await eventually(() => expect(committed()).toHaveLength(3));
    broker.faults.pause();
    add(3, 5);
    await eventually(() => expect(shipper.run.inputState().lagBytes).toBe(14));
    expect((await shipper.stop()).summary.error).toContain('stop timeout');
    broker.faults.resume();
    await ship();
    expect(committed()).toEqual(numbered(0, 5));
  });

  it('stops at once while the brokers are away, if it has read nothing', async () => {
    const { broker, flags, log } = await setUp();
    broker.faults.pause();
    const shipper = startShipper([...flags, '--follow', log]);
    await eventually(() => expect(shipper.run.inputState().followedFiles).toBe(1));
    expect((await shipper.stop()).summary).toMatchObject({ outcome: 'finished', delivered: 0 });
  });

  it("says so if it is stopped while its lines wait for the marker's topic", async () => {
    const { checkpoint, log } = await setUp();
    const { to } = await logsBroker({ topics: ['logs'], autoCreateTopics: false });
    const flags = ['--checkpoint', checkpoint, '--exactly-once', 'one', '--marker-topic', 'missing'];
    const shipper = startShipper([...to, ...flags, log]);
    await eventually(() => expect(shipper.warnings.join()).toContain('"missing" has not been found'));
    expect((await shipper.stop()).summary.error).toContain('before its first transaction');
  });

  it('serves the agent, with the host in the id and a topic for the marker', async () => {
    const { broker, write } = await setUp();
    const agent = write(
      'agent.yaml',
      `brokers: ${broker.address}\ncheckpoint: c\nexactly-once: 'a-{host}'\nmarker-topic: markers\nthreads: 2
inputs: [{ paths: [app.log], topic: a }, { paths: [app.log], topic: b, transform: t.mjs }]`,
    );
    write('t.mjs', `export default (value) => [{ value }, { value, topic: 'c' }];`);
    const { child, exited } = startCli(['agent', agent]);
    const counts = () => [...'abc'].map((topic) => broker.committedRecords(topic).length);
    await eventually(() => expect(counts()).toEqual([3, 3, 3]));
    child.kill('SIGTERM');
    expect(await exited).toMatchObject({ code: 0 });
    expect(broker.committedOffsets(`a-${process.env.NODE_NAME || hostname()}`)).toMatchObject([
      { topic: 'markers' },
    ]);
  });
});

describe('a transaction in doubt', () => {
  async function inDoubt() {
    const fixture = await setUp();
    await fixture.ship();
    fixture.dropLastSave();
    fixture.add(3, 5);
    return fixture;
  }

  it.each([[[]], [['--marker-topic', 'markers']]])('is settled by the marker, with %j', async (more) => {
    const { ship, committed } = await inDoubt();
    expect(await ship(...more)).toMatchObject({ warnings: [], summary: { delivered: 2 } });
    expect(await ship()).toMatchObject({ warnings: [], summary: { outcome: 'finished', delivered: 0 } });
    expect(committed()).toEqual(numbered(0, 5));
  });

  it.each([
    ['resend', 0],
    ['skip', 3],
  ])('stops a run that finds no marker, until it is told to %s', async (action, first) => {
    const { checkpoint, log, committed } = await inDoubt();
    const { broker, to } = await logsBroker();
    const flags = [...to, '--checkpoint', checkpoint, '--exactly-once', 'one', log];
    expect((await shipNow(flags)).summary.error).toMatch(
      /no marker.*lines 1 to 3 of .*app\.log.*--on-doubt skip/,
    );
    expect(broker.records('logs')).toEqual([]);
    expect((await shipNow([...flags, '--on-doubt', action])).warnings).toEqual([
      expect.stringContaining('As --on-doubt says'),
    ]);
    expect(committed(broker)).toEqual(numbered(first, 5));
  });

  it('is named if its marker stays unstable', async () => {
    const { ship, dropLastSave, broker, committed } = await setUp();
    await ship();
    dropLastSave();
    // Another id's open transaction keeps the group's offset unstable, as a lost end of our own would.
    const other = createProducer({ brokers: broker.address, transactionalId: 'other' });
    onTestFinished(() => other.close({ timeoutMs: 0 }));
    const offsets = [{ topic: 'logs', partition: 0, offset: 0 }];
    await (await other.beginTransaction()).sendOffsets({ groupId: 'one', offsets });
    const { summary } = await ship();
    expect(summary.error).toMatch(/stays unstable.*lines 1 to 3.*--on-doubt skip/);
    expect(committed()).toHaveLength(3);
  });

  it('stops a run with another id, or none, until it is settled', async () => {
    const { resume, ship, log, add, values } = await inDoubt();
    await expect(resume(log)).rejects.toThrow('Run with --exactly-once one');
    expect((await resume('--exactly-once', 'two', log)).summary.error).toContain('--exactly-once one would');
    await ship();
    add(5, 6);
    await resume(log);
    add(6, 7);
    await resume('--exactly-once', 'two', log);
    expect(values()).toEqual(numbered(0, 7));
  });
});

describe('a marker that does not fit the checkpoint', () => {
  it.each([
    ['deleted', /last used with another checkpoint/, 0],
    ['restored', /later commits/, 3],
  ])('stops a run whose checkpoint was %s, until it is told to resend', async (fate, cause, first) => {
    const { ship, add, checkpoint, path, committed } = await setUp();
    await ship();
    copyFileSync(checkpoint, path('copy'));
    add(3, 5);
    await ship();
    if (fate === 'deleted') rmSync(checkpoint);
    else copyFileSync(path('copy'), checkpoint);
    for (const more of [[], ['--on-doubt', 'skip']]) {
      const { error } = (await ship(...more)).summary;
      expect([error, error]).toEqual([
        expect.stringMatching(cause),
        expect.stringContaining('--on-doubt resend'),
      ]);
    }
    await ship('--on-doubt', 'resend');
    expect(await ship()).toMatchObject({ warnings: [], summary: { outcome: 'finished' } });
    expect(committed()).toEqual([...numbered(0, 5), ...numbered(first, 5)]);
  });

  it('stops a run whose commits the cluster has lost', async () => {
    const { ship, checkpoint } = await setUp();
    await ship();
    const saved = parseCheckpoint(readFileSync(checkpoint, 'utf8'));
    saved.exactlyOnce.committed = saved.exactlyOnce.committed.replace(/"number":\d+/, '"number":9');
    writeFileSync(checkpoint, formatState(saved));
    expect((await ship()).summary.error).toContain("lacks the checkpoint's last commits");
  });

  it("never overwrites a consumer's offset", async () => {
    const { broker, ship } = await setUp();
    const producer = createProducer({ brokers: broker.address, transactionalId: 'other' });
    const offsets = [{ topic: 'logs', partition: 0, offset: 9 }];
    await producer.transaction((transaction) => transaction.sendOffsets({ groupId: 'one', offsets }));
    await producer.close();
    expect((await ship('--on-doubt', 'resend')).summary.error).toContain('A consumer keeps its offset');
    expect(broker.committedOffsets('one')).toMatchObject(offsets);
  });
});
