import { mkdirSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { overlapsIn } from '../../shipper/src/fields/overlap';
import { logsBroker } from '../../shipper/test/support';
import { makeAgentPlan } from '../src/agent/plan';
import { readSettings } from '../src/agent/settings';
import { runCli, scratch, startCli } from './support';

describe('two inputs that match one file', () => {
  /** The names of the files that wait. */
  async function waiting(first, second, more = []) {
    const { folder, path, write } = scratch();
    mkdirSync(path('logs'));
    for (const name of ['logs/web.log', 'logs/pay.log', 'logs/pay.log.1.gz', 't.mjs']) write(name, '');
    for (const name of more) write(`logs/${name}`, '');
    symlinkSync(path('logs/pay.log'), path('link'));
    const text = `{ brokers: a, topic: t, inputs: [{ ${first} }, { ${second} }] }`.replaceAll('~', folder);
    const { inputs } = await makeAgentPlan(readSettings(write('agent.yaml', text)), () => {});
    return overlapsIn(inputs).map((text) => /([^/]+) waits/.exec(text)[1]);
  }

  const ALL = "paths: '~/logs/*.log'";
  const PAY = 'paths: ~/logs/pay.log';

  it.each([
    [ALL, `${PAY}, redact: a`, ['pay.log']],
    [ALL, `${PAY}, transform: ~/t.mjs`, ['pay.log']],
    [`${ALL}, parse: json, remove: a`, `${PAY}, parse: json, remove: [a, b]`, ['pay.log']],
    [`${ALL}, parse: logfmt, remove: a`, `${PAY}, parse: json, remove: a`, ['pay.log']],
    [ALL, 'paths: ~/link, redact: a', ['pay.log']],
    ['paths: ~/link', `${PAY}, redact: a`, ['link']],
    [`${PAY}, redact: a`, "paths: '~/logs/*'", ['pay.log.1.gz']],
    [`${ALL}, parse: json, topic: 'a.{fields.b}'`, `${PAY}, topic: a.pay, redact: a`, ['pay.log']],
    [`${ALL}, parse: json, topic: 'a.{fields.b}'`, `${PAY}, topic: b.pay, redact: a`, []],
    [`${ALL}, exclude: 'pay.*'`, `${PAY}, redact: a`, []],
    [ALL, `${PAY}, redact: a, topic: other`, []],
    [`${ALL}, redact: [b, a]`, `${PAY}, redact: a`, []],
    [`${PAY}, redact: a`, ALL, []],
    [ALL, `${PAY}, header: a=b`, []],
    [`${ALL}, topic: 'a.{kubernetes.pod}', fallback-topic: t`, `${PAY}, redact: a`, ['pay.log']],
    [ALL, `${PAY}, redact: a, topic: 'a.{kubernetes.pod}', fallback-topic: t`, ['pay.log']],
    [`${ALL}, fallback-topic: f`, `${PAY}, redact: a, topic: other, fallback-topic: f`, ['pay.log']],
    [`${ALL}, fallback-topic: f`, `${PAY}, redact: a, topic: other, fallback-topic: g`, []],
  ])('{ %s } and { %s } hold back %o', async (first, second, names) => {
    expect(await waiting(first, second)).toEqual(names);
  });

  it('hold back its copies under any usual name', async () => {
    const copies = [
      'pay-2026-01-01T10-00-00.000.log',
      'pay.1.log',
      'pay.2.log.zst',
      'pay.log.bz2',
      'pay.log.old',
    ];
    const names = await waiting(`${PAY}, redact: a`, "paths: '~/logs/*'", [
      ...copies,
      'payroll.log',
      'pay-eu.log',
    ]);
    expect(names.sort()).toEqual([...copies, 'pay.log.1.gz'].sort());
  });

  it('are refused if they read the same units of the journal', async () => {
    const guard = 'journal: system, unit: pay.service, redact: a';
    for (const units of ['', 'unit: pay', "unit: 'p*'", 'unit: system.slice'])
      await expect(waiting(`journal: system, ${units}`, guard)).rejects.toThrow(
        /line 1: .* input 2, without that one's "redact"/,
      );
    for (const difference of ['unit: web', "unit: 'w*'", 'unit: pay.timer', 'topic: other'])
      expect(await waiting(`journal: system, ${difference}`, guard)).toEqual([]);
    await expect(waiting('journal: system, topic: other, fallback-topic: t', guard)).rejects.toThrow(
      /through "fallback-topic", as input 2, without that one's "redact"/,
    );
    for (const units of ['', 'unit: [web, pay]', "unit: '*.service'"])
      await expect(waiting(`journal: system, ${units}`, 'journal: system, unit: pay')).rejects.toThrow(
        /as input 1, which would store them twice/,
      );
  });

  it('send nothing of it until exclude settles it, and then all', async () => {
    const { broker, values } = await logsBroker({ partitions: 1 });
    const { write } = scratch();
    write('web.log', 'hello\n');
    write('pay.log', 'card=4111\n');
    const fileWith = (more) =>
      write(
        'agent.yaml',
        `{ brokers: '${broker.address}', checkpoint: c, topic: logs,
          inputs: [{ paths: '*.log', ${more} }, { paths: pay.log, redact: '\\d+' }] }`,
      );
    const named = expect.stringMatching(/pay.log waits: input 1 .* input 2, without that one's "redact"/);
    expect(await runCli(['agent', fileWith(''), '--check'])).toMatchObject({ code: 2, stderr: named });
    const first = startCli(['agent', fileWith('')]);
    await eventually(() => expect([values(), first.output.stderr]).toEqual([['hello'], named]));
    first.child.kill();
    await first.exited;
    startCli(['agent', fileWith('exclude: pay.log')]);
    await eventually(() => expect(values()).toEqual(['hello', 'card=***']));
  });
});

it('prints with --dry-run, and sends as text what does not parse unless that bypasses a rule', async () => {
  const { write } = scratch();
  write('a.log', 'not CRI 4111\r\n2026-13-01T10:00:00Z stdout F not JSON\n');
  write('b.log', '{"log":"secret"}\n2026-03-01T10:00:00Z stdout F {"secret":1,"id":7}\n');
  const file = write(
    'agent.yaml',
    `{ format: cri, key-field: id, redact: '4111',
      inputs: [{ paths: a.log, topic: a }, { paths: b.log, topic: b, parse: json, remove: secret }] }`,
  );
  const { output } = startCli(['agent', file, '--dry-run']);
  const records = () =>
    output.stdout
      .trim()
      .split('\n')
      .sort()
      .map((line) => JSON.parse(line));
  await eventually(() =>
    expect(records()).toMatchObject([
      { key: '7', value: '{"id":7}' },
      { key: null, value: 'not CRI ***' },
      { key: null, value: 'not JSON' },
    ]),
  );
  await eventually(() => expect(output.stderr).toMatch(/b.log:1: does not parse as json.*bypass "remove"/));
});

it.each(['threads: 2', 'exactly-once: a'])('routes parsed lines by a field, with %s', async (setting) => {
  const { broker } = await logsBroker({ topics: ['logs.a', 'logs.b', 'other'], autoCreateTopics: false });
  const { write } = scratch();
  write('a.log', 'app=a t=1772359200\napp=b\napp=../a\napp=missing\nprose\n');
  const file = write(
    'agent.yaml',
    `{ brokers: '${broker.address}', checkpoint: c, ${setting}, fallback-topic: other,
      inputs: [{ paths: a.log, parse: logfmt, time-field: t, key: '{fields.app}', topic: 'logs.{fields.app}' }] }`,
  );
  startCli(['agent', file]);
  const keysIn = (topic) =>
    broker
      .records(topic)
      .map(({ key }) => String(key))
      .sort();
  await eventually(() =>
    expect(['logs.a', 'logs.b', 'other'].map(keysIn)).toEqual([['a'], ['b'], ['../a', 'missing', 'null']]),
  );
  expect(broker.records('logs.a')[0].timestamp).toBe(1772359200000);
});
