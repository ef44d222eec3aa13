import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { logsBroker } from '../../shipper/test/support';
import { makeAgentPlan } from '../src/agent/plan';
import { readSettings } from '../src/agent/settings';
import { UsageError } from '../src/command';
import { produceFlags } from '../src/produce/flags';
import { runCli, scratch, startCli } from './support';

async function planOf(text) {
  return makeAgentPlan(readSettings(scratch().write('agent.yaml', text)), () => {});
}

describe("the agent's file", () => {
  it('gives each input the top keys, adds to lists, and keeps values as typed', async () => {
    const plan = await planOf(`
      brokers: [a:1, b:2]
      property: { linger.ms: 7 }
      topic: 010
      header: [a=1]
      key-field: id
      inputs:
        - &first { paths: a.log, unordered: yes }
        - { <<: *first, topic: no, header: { b: 1.10 }, key-regex: '\\d+', on-error: fail }`);
    expect(plan).toMatchObject({ follow: true, stopTimeoutMs: 25_000, kafka: { lingerMs: 7 } });
    expect(String(plan.kafka.brokers)).toBe('a:1,b:2');
    expect(plan.inputs).toMatchObject([
      {
        topic: '010',
        recipe: { headers: [['a', '1']], key: { path: 'id' }, skipBadLines: true, ordered: false },
      },
      {
        topic: 'no',
        recipe: {
          headers: [
            ['a', '1'],
            ['b', '1.10'],
          ],
          key: { pattern: /\d+/ },
          skipBadLines: false,
          ordered: false,
        },
      },
    ]);
  });

  it('reads variables, and never as YAML', async () => {
    const tricky = `a: [1] #'\n\${OTHER}`;
    for (const [name, value] of Object.entries({ TRICKY: tricky, EMPTY: '', THREADS: '3' }))
      vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const plan = await planOf(`
      brokers: \${NOT_SET_HERE:-a:1}
      threads: \${THREADS} # \${NOT_SET_HERE}
      set: &set { a: '\${TRICKY}', b: '$\${EMPTY}', c: '\${EMPTY:-none}', d: '$5\${EMPTY}', e: '\${THREADS:-a{2}}', f: '\${EMPTY:-a{2}}' }
      inputs: [{ paths: a.log, topic: t, set: *set }]`);
    expect([String(plan.kafka.brokers), plan.threads]).toEqual(['a:1', 3]);
    expect(Object.fromEntries(plan.inputs[0].recipe.rules.set)).toEqual({
      a: tricky,
      b: `\${EMPTY}`,
      c: 'none',
      d: '$5',
      e: '3',
      f: 'a{2}',
    });
  });

  it('gives the journal the rules at the top, and none of what says how to read a file', async () => {
    const { inputs } = await planOf(`
      { brokers: a, topic: t, format: cri, parse: logfmt, redact: a, inputs: [{ journal: system, unit: [a, b], redact: b }] }`);
    expect(inputs).toMatchObject([
      {
        journal: { directory: undefined, units: ['a', 'b'] },
        recipe: {
          container: undefined,
          rules: { parse: 'json', timeField: '__REALTIME_TIMESTAMP', redact: [/a/, /b/] },
        },
      },
    ]);
  });

  it("is described whole by the manual's page, whose example is valid", async () => {
    const page = readFileSync(new URL('../../../docs/agent.md', import.meta.url), 'utf8');
    const undescribed = Object.keys(produceFlags).filter((key) => !new RegExp(`\`${key}[\`:]`).test(page));
    // The agent always follows, and the other two are kcat's and change nothing.
    expect(undescribed.filter((key) => !['follow', 'producer', 'lines'].includes(key))).toEqual([]);
    vi.stubEnv('KAFKA_BROKERS', 'a');
    onTestFinished(() => void vi.unstubAllEnvs());
    const example = /```yaml\n(.*?)```/s.exec(page)[1].replace('pod-labels: true', 'pod-labels: false');
    expect((await planOf(example.replaceAll('/var/', `${scratch().folder}/`))).inputs).toHaveLength(3);
  });

  const TOP = 'brokers: a\ninputs:\n  - paths: [a.log]\n    topic: t\n';

  it.each([
    [`${TOP}chekpoint: c`, 'line 5: Unknown key "chekpoint". Did you mean checkpoint?'],
    [`${TOP}    multiline_start: x`, 'line 5: Unknown key "multiline_start". Did you mean multiline-start?'],
    [`${TOP}    checkpoint: c`, 'line 5: "checkpoint" holds for all inputs'],
    [`${TOP}    format: json`, 'line 5: "format" must be one of lines, cri, docker'],
    [`${TOP}    topic: u`, 'line 5: Map keys must be unique'],
    [`${TOP}    transform:`, 'line 5: "transform" has no value'],
    [
      `${TOP}    multiline-start: [A-Z]`,
      'line 5: "multiline-start" takes one value. Put text that begins with [',
    ],
    [
      `${TOP}    multiline-start: "^\\d"`,
      'line 5: Invalid escape sequence. Put text with backslashes in single quotes',
    ],
    [`${TOP}key-regex: (`, 'line 5: "key-regex": Invalid regular expression'],
    [`${TOP}metrics: localhost`, 'line 5: "metrics" takes a port'],
    [`${TOP}follow: false`, 'line 5: The agent always follows'],
    [`${TOP}  - paths: *.log`, 'line 5: Put text that begins with * in quotes'],
    [`${TOP}  - paths: [b.log]`, 'line 5: "topic" is required'],
    [`${TOP}  - topic: t`, 'line 5: This input needs "paths"'],
    [`${TOP}  - { paths: b, topic: 'a b' }`, 'line 5: "a b" is not a topic name'],
    [`${TOP}metrics:\u00a01`, 'line 5: This has a no-break space'],
    [`${TOP}chekpoint: c`.replaceAll('\n', '\r'), 'line 5: Unknown key'],
    [`${TOP}    header: a=\${NOT_SET_HERE}`, 'line 5: The environment variable NOT_SET_HERE is not set'],
    [`${TOP}    header: a=\${A B}`, 'line 5: Write a variable as'],
    [`${TOP}    header: a=\${A:-{}`, 'line 5: Write a variable as'],
    [`${TOP}    set: { a: \${HOME} }`, 'put a value that has braces in single quotes'],
    [`${TOP}    key: {host}`, 'line 5: "key" takes one value. Put text that begins with [ or { in quotes'],
    [`${TOP}remove: a`, 'line 5: "remove" works on fields, so it needs "parse" too'],
    [`${TOP}    unit: a.service`, 'line 5: "unit" needs "journal"'],
    [`${TOP}    journal: system`, 'line 5: An input has "paths" or "journal"'],
    [`${TOP}  - { journal: system, topic: t, format: cri }`, 'line 5: "format" is for files'],
    [
      `${TOP.replace(': t', ": '{host}'")}checkpoint: c\nexactly-once: a`,
      'line 6: "exactly-once" needs "marker-topic"',
    ],
    [`\`\`\`yaml\n${TOP}\`\`\``, 'line 1: This is a fence of Markdown'],
    ['brokers: a', '"inputs" must be a list'],
    ['', 'Expected keys with values'],
  ])('is refused with the line and the remedy (%#)', async (text, message) => {
    const error = await planOf(text).catch((error) => error);
    expect(error.message).toContain(message);
    expect(error).toBeInstanceOf(UsageError);
  });

  it('is checked with its transforms by --check, which connects and writes nothing', async () => {
    const { write, path } = scratch();
    write('a.log', 'a\n');
    const file = write('agent.yaml', `${TOP}    transform: t.mjs\ncheckpoint: c\nrejects: r`);
    write('t.mjs', 'export default (line) => line;');
    expect(await runCli(['agent', file, '--check'])).toEqual({
      code: 0,
      stdout: `${file} is valid, and has 1 input.\n`,
      stderr: '',
    });
    expect([path('c'), path('r')].filter(existsSync)).toEqual([]);
    write('t.mjs', 'export default 1;');
    expect(await runCli(['agent', file, '--check'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('t.mjs cannot be loaded'),
    });
  });
});

it('ships several inputs, shows its state, reopens at SIGHUP, and stops in an outage with a true checkpoint', async () => {
  const { broker, values } = await logsBroker({
    topics: ['logs', 'audit'],
    partitions: 1,
    autoCreateTopics: false,
  });
  const { write, path } = scratch();
  write('pod.log', '2026-03-01T10:00:00Z stdout F a\nbad\n');
  write('audit.log', 'b\n');
  write('other.log', 'c\n');
  write('upper.mjs', 'export default (line) => line.toUpperCase();');
  const file = write(
    'agent.yaml',
    `
    brokers: ${broker.address}
    checkpoint: agent.checkpoint
    metrics: 0
    stop-timeout-ms: 4000
    inputs:
      - { paths: [other.log], topic: missing }
      - { paths: [pod.log], topic: logs, format: cri, on-error: skip, rejects: bad }
      - { paths: [audit.log], topic: audit, transform: upper.mjs }`,
  );
  const { child, output, exited } = startCli(['agent', file]);
  const audit = () => broker.records('audit').map(({ value }) => String(value));
  await eventually(() => expect([values(), audit()]).toEqual([['a'], ['B']]));

  const port = /on port (\d+)/.exec(output.stderr)[1];
  const get = async (page) => {
    const response = await fetch(`http://127.0.0.1:${port}/${page}`);
    return `${response.status} ${await response.text()}`;
  };
  await eventually(async () =>
    expect((await get('metrics')).split('\n')).toEqual(
      expect.arrayContaining([
        'millrace_shipper_lines_total{input="2"} 2',
        'millrace_shipper_lines_total{input="3"} 1',
        'millrace_shipper_bad_lines_total{input="2"} 1',
        'millrace_records_total{outcome="delivered"} 2',
      ]),
    ),
  );

  renameSync(path('bad'), path('bad.1'));
  child.kill('SIGHUP');
  await eventually(() => expect(existsSync(path('bad'))).toBe(true));
  appendFileSync(path('pod.log'), 'worse\n');
  await eventually(() => expect(readFileSync(path('bad'), 'utf8')).toBe('worse\n'));
  await eventually(() => expect(output.stderr).toContain('The topic "missing" has not been found'));
  broker.createTopic('missing');
  await eventually(() => expect(broker.records('missing')).toHaveLength(1));
  await eventually(async () => expect(await get('healthz')).toBe('200 ok\n'));

  broker.faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
  appendFileSync(path('audit.log'), 'd\n');
  await eventually(async () => expect(await get('metrics')).toContain('millrace_records_pending 1'));
  child.kill('SIGTERM');
  expect(await exited).toMatchObject({ code: 1, stderr: expect.stringContaining('stop timeout of 4000 ms') });

  broker.faults.clear();
  startCli(['agent', file]);
  await eventually(() => expect(audit()).toEqual(['B', 'D']));
  expect(values()).toEqual(['a']);
});

it('names each input that cannot be used at the start, goes on with the others, and reads one that is mended', async () => {
  const { broker, values } = await logsBroker({ partitions: 1 });
  const { write, path } = scratch();
  write('good.log', 'good\n');
  mkdirSync(path('folder'));
  execFileSync('mkfifo', [path('pipe')]);
  symlinkSync('loop', path('loop'));
  symlinkSync('/dev/null', path('silenced'));
  const inputs = ['good.log', 'folder', 'pipe', 'loop', 'silenced'].map((name) => `{ paths: ${name} }`);
  const file = write(
    'agent.yaml',
    `{ brokers: '${broker.address}', checkpoint: c, topic: logs, inputs: [${inputs}] }`,
  );
  expect(await runCli(['agent', file, '--check'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('folder is a directory'),
  });

  const { child, output, exited } = startCli(['agent', file]);
  await eventually(() => {
    expect(values()).toEqual(['good']);
    for (const text of [
      'folder: it is a directory',
      'pipe: it is a pipe',
      'loop: ELOOP',
      'silenced: it is a pipe',
    ])
      expect(output.stderr).toContain(text);
  });
  rmSync(path('silenced'));
  write('silenced', 'mended\n');
  await eventually(() => expect(values()).toEqual(['good', 'mended']));
  child.kill('SIGTERM');
  expect(await exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('4 files could not be read'),
  });
});

it("names the module's line when a promise that a transform did not await ends the run", async () => {
  const { write } = scratch();
  write('a.log', 'a\n');
  write('t.mjs', 'export default (line) => {\n  Promise.reject(new Error("oops"));\n  return line;\n};');
  const file = write('agent.yaml', '{ dry-run: true, inputs: [{ paths: a.log, transform: t.mjs }] }');
  expect(await runCli(['agent', file])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('oops (at t.mjs:2)'),
  });
});
