import { appendFileSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { parseCheckpoint } from '../../shipper/src/checkpoint/format';
import { asText, logsBroker, numbered } from '../../shipper/test/support';
import { scratch, startCli } from './support';

/** 10 MB, which is more than the window of all inputs together. */
const BACKLOG = numbered(0, 2000, 'x'.repeat(5000));

/** Each input follows NAME.log, which has the line "first". Resolves once the checkpoint has all of those. */
async function startAgent(inputs, top = '', partitions = 1) {
  const topics = ['good', 'bad', 'gone', 'routed'];
  const { broker } = await logsBroker({ topics, partitions, autoCreateTopics: false });
  const { write, path } = scratch();
  write('route.mjs', "export default (value) => ({ value, topic: value === 'first' ? undefined : 'bad' });");
  write(
    'stray.mjs',
    `export default (value) => {
      if (value === 'timer') setTimeout(() => { throw new Error('stray'); });
      if (value === 'promise') Promise.reject(new Error('stray'));
      if (value === 'untraced') Promise.reject('stray');
      return value;
    };`,
  );
  const entries = Object.entries(inputs).map(([name, keys]) => {
    write(`${name}.log`, 'first\n');
    return `{ paths: ${name}.log, ${keys} }`;
  });
  const file = write(
    'agent.yaml',
    `{ brokers: '${broker.address}', checkpoint: checkpoint, metrics: 0, ${top} inputs: [${entries}] }`,
  );
  const agent = startCli(['agent', file]);
  const savedLines = () =>
    Object.fromEntries(
      parseCheckpoint(readFileSync(path('checkpoint'), 'utf8')).files.map(({ path, lines }) => [
        /(\w+)\.log$/.exec(path)[1],
        lines,
      ]),
    );
  await eventually(() => expect(Object.values(savedLines())).toEqual(entries.map(() => 1)));
  return {
    ...agent,
    broker,
    file,
    write,
    savedLines,
    append: (name, lines) => appendFileSync(path(`${name}.log`), asText(lines)),
    values: (topic) => broker.records(topic).map(({ value }) => String(value)),
    async health() {
      const port = /on port (\d+)/.exec(agent.output.stderr)[1];
      const response = await fetch(`http://127.0.0.1:${port}/healthz`);
      return `${response.status} ${await response.text()}`;
    },
  };
}

it('goes on beside inputs whose topics stall, names them, and resumes them', async () => {
  const { broker, append, savedLines, values, output, health, child, exited } = await startAgent(
    {
      bad: 'topic: bad',
      gone: 'topic: gone',
      routed: 'topic: routed, transform: route.mjs',
      good: 'topic: good',
    },
    // The windows of the stalled inputs are larger than this buffer.
    'property: { queue.buffering.max.kbytes: 2048 },',
  );
  broker.faults.moveLeader('bad', 0, null);
  broker.faults.deleteTopic('gone');
  append('gone', ['second']);
  append('routed', ['routed']);
  // Behind the backlog, this line would find no room in the buffer.
  await eventually(() => expect(output.stderr).toContain('Input 3 waits for the topic "bad"'));
  append('bad', BACKLOG);
  await eventually(() => expect(output.stderr).toMatch(/Input 1 waits for the topic "bad"\. .*leader/i));
  append('good', BACKLOG);
  await eventually(() => expect(savedLines()).toEqual({ bad: 1, gone: 1, routed: 1, good: 2001 }));
  await eventually(() =>
    expect(output.stderr).toMatch(/Input 2 waits for the topic "gone"\. .*UNKNOWN_TOPIC/),
  );
  await eventually(async () => expect(await health()).toMatch(/^503 .*Input 3 waits for the topic "bad"/));

  broker.faults.moveLeader('bad', 0, 1);
  broker.createTopic('gone');
  await eventually(() => expect(savedLines()).toEqual({ bad: 2001, gone: 2, routed: 2, good: 2001 }));
  expect(values('bad').filter((value) => value !== 'routed')).toEqual(['first', ...BACKLOG]);
  expect(values('bad')).toContain('routed');
  expect(values('gone')).toEqual(['second']);
  await eventually(() => expect(output.stderr).toContain('Input 1 no longer waits for the topic "bad".'));
  expect(output.stderr).not.toContain('MillraceWarning');
  await eventually(async () => expect(await health()).toBe('200 ok\n'));
  child.kill('SIGTERM');
  expect(await exited).toMatchObject({ code: 0 });
});

it('names an input whose line finds no room in the buffer', async () => {
  const { broker, append, output, health, values } = await startAgent(
    { bad: 'topic: bad', routed: 'topic: routed, transform: route.mjs' },
    'property: { queue.buffering.max.kbytes: 2048 },',
  );
  broker.faults.moveLeader('bad', 0, null);
  append('bad', BACKLOG);
  await eventually(() => expect(output.stderr).toContain('Input 1 waits'));
  append('routed', [`routed${'x'.repeat(100_000)}`]);
  await eventually(async () =>
    expect(await health()).toContain('Input 2 waits for room in the buffer or for its transform.'),
  );
  broker.faults.moveLeader('bad', 0, 1);
  await eventually(() =>
    expect(output.stderr).toContain('Input 2 no longer waits for room in the buffer or for its transform.'),
  );
  await eventually(() => expect(values('bad')).toHaveLength(BACKLOG.length + 2));
});

it('stops only the inputs whose records are refused, and resumes them at the next start', async () => {
  const { broker, append, savedLines, values, output, health, child, exited, file } = await startAgent({
    bad: 'topic: bad',
    routed: 'topic: routed, transform: route.mjs',
    idle: 'topic: bad',
    good: 'topic: good',
  });
  broker.faults.failProduce({ topic: 'bad', error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
  append('bad', ['refused']);
  append('routed', ['routed']);
  for (const input of [1, 2])
    await eventually(() =>
      expect(output.stderr).toMatch(RegExp(`Input ${input} has stopped.*AUTHORIZATION`)),
    );
  broker.faults.clear();
  append('bad', ['later']);
  append('idle', ['idle']);
  append('good', ['second']);
  await eventually(() => expect(savedLines()).toEqual({ bad: 1, routed: 1, idle: 2, good: 2 }));
  await eventually(async () => expect(await health()).toMatch(/^503 .*Input 1 has stopped/));
  child.kill('SIGTERM');
  const { code, stderr } = await exited;
  expect(code).toBe(1);
  expect(stderr).not.toContain('stop timeout');
  expect(values('bad')).toEqual(['first', 'first', 'idle']);

  startCli(['agent', file]);
  await eventually(() => expect(savedLines()).toEqual({ bad: 3, routed: 2, idle: 2, good: 2 }));
  expect(values('bad').slice(3).sort()).toEqual(['later', 'refused', 'routed']);
  expect(values('good')).toEqual(['first', 'second']);
});

it('warns when refused lines vanish from the file of a stopped input', async () => {
  const { broker, append, write, output } = await startAgent({ bad: 'topic: bad', good: 'topic: good' });
  broker.faults.failProduce({ topic: 'bad', error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
  append('bad', ['refused']);
  await eventually(() => expect(output.stderr).toContain('Input 1 has stopped'));
  write('bad.log', '');
  await eventually(() =>
    expect(output.stderr).toMatch(/bad.log is gone while its input is stopped, with 8 /),
  );
});

it.each([
  ['every input has stopped', '', ['a', 'b']],
  ['one input is refused, and all share a transaction', 'exactly-once: agent,', ['a']],
])('ends when %s', async (_, top, names) => {
  const { broker, append, savedLines, exited } = await startAgent({ a: 'topic: bad', b: 'topic: good' }, top);
  broker.faults.failProduce({ error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
  for (const name of names) append(name, ['refused']);
  expect(await exited).toMatchObject({ code: 1, stderr: expect.stringContaining('AUTHORIZATION') });
  expect(savedLines()).toEqual({ a: 1, b: 1 });
});

it('skips no line when a topic is created again with fewer partitions', async () => {
  const { broker, append, savedLines, values } = await startAgent(
    {
      plain: 'topic: gone',
      routed: 'topic: routed, transform: route.mjs',
    },
    '',
    3,
  );
  append('routed', ['routed']);
  await eventually(() => expect(savedLines().routed).toBe(2));
  for (const topic of ['gone', 'bad']) {
    broker.faults.deleteTopic(topic);
    broker.createTopic(topic, { partitions: 1 });
  }
  // These go to partition 0, and the producer then knows the new topics.
  for (const name of ['plain', 'routed']) append(name, ['probe']);
  await eventually(() => expect(savedLines()).toEqual({ plain: 2, routed: 3 }));
  const lines = numbered(0, 3000);
  for (const name of ['plain', 'routed']) append(name, lines);
  await eventually(() => expect(savedLines()).toEqual({ plain: 3002, routed: 3003 }));
  for (const topic of ['gone', 'bad']) expect(values(topic)).toEqual(['probe', ...lines]);
});

it.each(['timer', 'promise'])('stops only the input whose transform throws in a %s', async (line) => {
  const { append, write, savedLines, values, output, health, child, exited, file } = await startAgent({
    routed: 'topic: routed, transform: route.mjs',
    stray: 'topic: gone, transform: stray.mjs',
    good: 'topic: good',
  });
  append('stray', [line, ...BACKLOG]);
  await eventually(() => expect(output.stderr).toMatch(/Input 2 has stopped.* stray \(at stray.mjs:[23]\)/));
  append('stray', ['later']);
  for (const name of ['routed', 'good']) append(name, ['second']);
  await eventually(() => expect(savedLines()).toMatchObject({ routed: 2, good: 2 }));
  await eventually(async () => expect(await health()).toMatch(/^503 .*Input 2 has stopped/));
  child.kill('SIGTERM');
  expect(await exited).toMatchObject({
    code: 1,
    stderr: expect.not.stringMatching(/stop timeout|cut short/),
  });
  expect(values('gone')).not.toContain('later');

  write('stray.mjs', 'export default (value) => value;');
  startCli(['agent', file]);
  await eventually(() => expect(savedLines().stray).toBe(2003));
  expect(values('gone')).toEqual(['first', line, ...BACKLOG, 'later']);
});

it('ends at an uncaught error that cannot be traced to a transform', async () => {
  const { append, exited } = await startAgent({
    stray: 'topic: gone, transform: stray.mjs',
    good: 'topic: good',
  });
  append('stray', ['untraced']);
  expect(await exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/A thread died.*stray/) });
});

it('counts the vanished lines that a stopped input had read and not appended', async () => {
  const { broker, append, write, output, savedLines } = await startAgent({
    bad: 'topic: bad',
    good: 'topic: good',
  });
  broker.faults.failProduce({ topic: 'bad', error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
  append('bad', ['refused']);
  await eventually(() => expect(output.stderr).toContain('Input 1 has stopped'));
  // By the time that the later line is saved, the earlier one has been read.
  append('bad', ['read']);
  append('good', ['second']);
  await eventually(() => expect(savedLines().good).toBe(2));
  write('bad.log', '');
  await eventually(() => expect(output.stderr).toContain('while its input is stopped'));
  expect(output.stderr).toContain('is stopped, with 13 ');
});
