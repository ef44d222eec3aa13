import { describe, expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { scratch } from '../../cli/test/support';
import { Sequencer } from '../src/append/sequencer';
import { ChunkShipper } from '../src/pipeline/chunk-shipper';
import { asText, dryRun, logsBroker, numbered, shipNow, startShipper } from './support';

function withTransform(source, lines, name = 't.mjs') {
  const { write } = scratch();
  return ['--transform', write(name, source), write('a.log', asText(lines))];
}

const tooSlow = (line) => expect.stringContaining(`a.log:${line}: the transform did not finish within`);
const badLines = (warnings) => warnings.filter((warning) => warning.includes('a.log:'));

describe('a transform that hangs', () => {
  const TIMEOUT = ['--transform-timeout-ms', '1500'];

  it.for([
    ['in a promise', 'return new Promise(() => {});', []],
    ['in a loop', 'for (;;);', ['--threads', '2']],
    [
      'in a loop after a wait, among other calls',
      'return sleep(1).then(() => { for (;;); });',
      ['--concurrency', '8'],
    ],
  ])('%s costs only its line', async ([, hang, flags]) => {
    const { values, to } = await logsBroker({ partitions: 1 });
    const lines = numbered(0, 60);
    const source = `import { setTimeout as sleep } from 'node:timers/promises';
      export default (line) => { if (line === 'line 40') { ${hang} } return ${flags[0] === '--concurrency' ? 'sleep(2, line)' : 'line'}; };`;
    const args = [...to, ...TIMEOUT, ...flags, '--on-error', 'skip', ...withTransform(source, lines)];
    const { summary, warnings } = await shipNow(args, { chunkBytes: 100 });
    expect(badLines(warnings)).toEqual([tooSlow(41)]);
    expect(values()).toEqual(lines.toSpliced(40, 1));
    expect(summary).toMatchObject({ outcome: 'finished', lines: 60, records: 59, badLines: 1 });
  });

  it('repeats nothing of a chunk that was waiting for room on its thread', async () => {
    const { broker, values, to } = await logsBroker({ partitions: 1 });
    const lines = numbered(0, 300);
    // The hang begins late, so that the chunk before it has filled the buffer.
    const source = `export default (line) => {
      if (line === 'line 3') throw new Error('no');
      if (line === 'line 250') return new Promise(() => setTimeout(() => { for (;;); }, 300));
      return line.padEnd(4000);
    };`;
    broker.faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
    const flags = ['-X', 'buffer.memory=262144', '-X', 'message.max.bytes=65536', '--on-error', 'skip'];
    const shipper = startShipper([...to, ...TIMEOUT, ...flags, ...withTransform(source, lines)], {
      chunkBytes: 1800,
    });
    await eventually(() => expect(shipper.warnings.join()).toContain('the thread is replaced'));
    broker.faults.clear();
    const { summary, warnings } = await shipper.done;
    expect(values().map((value) => value.trim())).toEqual(lines.toSpliced(250, 1).toSpliced(3, 1));
    expect(badLines(warnings)).toEqual([expect.stringContaining(':4: the transform threw'), tooSlow(251)]);
    expect(summary).toMatchObject({ records: 298, delivered: 298 });
  });
});

it('keeps exactly as many calls in flight as --concurrency allows, across chunks, and keeps the order', async () => {
  const source = `let waiting = [];
    export default (line) => new Promise((resolve) => {
      waiting.push(() => resolve(line));
      if (waiting.length > 25) throw new Error('too many');
      if (waiting.length === 25) setTimeout(() => waiting.splice(0).reverse().forEach((end) => end()));
    });`;
  const lines = numbered(0, 200);
  const { values } = await dryRun(['--concurrency', '25', ...withTransform(source, lines)], {
    chunkBytes: 30,
  });
  expect(values).toEqual(lines);
});

describe("a transform's error names the module's line", () => {
  it.each([
    ['t.mjs', 'export default async (line) => {\n  await 0;\n  return JSON.parse(line);\n};'],
    ['t.cjs', 'module.exports = (line) => {\n\n  return { get value() { return line.a.b; } };\n};'],
  ])('when %s throws', async (name, source) => {
    const { summary } = await dryRun(withTransform(source, ['{'], name));
    expect(summary.error).toMatch(new RegExp(`a.log:1: the transform threw .* \\(at ${name}:3\\)$`));
  });

  it('when it cannot be parsed', async () => {
    await expect(dryRun(withTransform('\nexport default (line) => line +;', ['a']))).rejects.toThrow(
      '(at t.mjs:2)',
    );
  });
});

it("sends all of a line's messages or none, to the topics that the transform names", async () => {
  const { broker, values, to } = await logsBroker({
    topics: ['logs', 'audit'],
    partitions: 2,
    autoCreateTopics: false,
  });
  const seconds = [
    '{ value: "a", topic: "audit" }',
    '{ value: "b", partition: 2 }',
    '{ value: "c", topic: "missing" }',
    '{ value: "d", key: "k".repeat(2 ** 20) }',
    '{ value: "e", headers: { h: "k".repeat(2 ** 20) } }',
    '{ value: "f", topic: "missing" }',
    '{ value: "g", topic: "logs" }',
  ];
  const source = 'export default (line) => ["first", (0, eval)("(" + line + ")")];';
  const { warnings } = await shipNow([...to, '--on-error', 'skip', ...withTransform(source, seconds)]);
  expect(values()).toEqual(['first', 'first', 'g']);
  expect(broker.records('audit').map(({ value }) => String(value))).toEqual(['a']);
  const causes = [
    '2: .*partitions 0 to 1',
    '3: .*"missing". The cluster does not',
    '4: .*none was sent',
    '5: .*none was sent',
    '6: .*"missing"',
  ];
  expect(badLines(warnings)).toEqual(causes.map((cause) => expect.stringMatching(cause)));
});

it('never skips an internal error as a bad line', async () => {
  const recipe = { headers: [], source: 'json', maxLineBytes: 1000, skipBadLines: true, ordered: true };
  const own = {
    tryAppendMany() {
      throw new TypeError('a bug');
    },
  };
  const chunk = {
    text: Buffer.from('a\n'),
    sequence: 0,
    sourceInfo: { file: 'a' },
    offset: 0,
    cells: [0, 0],
    partitionCount: 1,
  };
  const target = { producer: { topic: () => own }, topic: 'logs', wallMs: Date.now };
  expect(await new ChunkShipper(recipe, new Sequencer(), target).ship(chunk)).toMatchObject({
    badLines: [],
    doneBytes: 0,
    failure: expect.stringMatching(/internal error.*a bug/),
  });
});

it.each([
  [',', '1,"a"\n2,"b\nc"\n', ':2: has an unclosed quote. -K does not parse CSV'],
  [';', '"a;b";c\n', ':1: has an unclosed quote'],
  [':', '1:"a\n', undefined],
])('warns once that -K %s does not parse CSV, if that seems expected', async (delimiter, text, warning) => {
  const { warnings, values } = await dryRun(['-K', delimiter, scratch().write('a', text)], { chunkBytes: 4 });
  expect(warnings).toEqual(warning ? [expect.stringContaining(warning)] : []);
  expect(values).toHaveLength(text.split('\n').length - 1);
});
