import { randomUUID } from 'node:crypto';
import { appendFileSync, copyFileSync, renameSync, rmSync, truncateSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { InitProducerId, OffsetFetch } from '@millrace/protocol';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { runCli, scratch, startCli } from '../../packages/cli/test/support';
import { readCheckpoint } from '../../packages/shipper/src/checkpoint/read';
import { isInDoubt } from '../../packages/shipper/src/checkpoint/saved';
import { asText, numbered, startShipper } from '../../packages/shipper/test/support';
import { eventually } from '../support/eventually';
import { killAtSave, killPoints, startKillingRelay } from './kill-points';
import { committedValues, PATIENCE, readValues } from './support';

const { SHIPPER_KILLS, SHIPPER_SEED = '1' } = process.env;
const KEYS = 7;
const numberOf = (line) => Number(line.split(' ')[1]);

export async function setUpShipping(kafka, partitions = 1) {
  const files = scratch();
  const [topic, id] = [await kafka.createTopic({ partitions }), randomUUID()];
  const log = files.write('app.log', '');
  let count = 0;
  const visible = () => readValues(kafka, topic, { readCommitted: true });
  return {
    ...{ ...files, topic, id, log },
    args: (checkpoint = 'checkpoint') => [
      ...['produce', '-b', kafka.brokers, '-t', topic],
      ...['--checkpoint', files.path(checkpoint), '--exactly-once', id],
    ],
    add(lines) {
      appendFileSync(log, asText(numbered(count, count + lines)));
      count += lines;
    },
    all: () => numbered(0, count),
    arrived: () => expect.poll(visible, PATIENCE).toEqual(numbered(0, count)),
  };
}

export function describeShipping(kafka, protocol) {
  describe('exactly-once shipping', () => {
    const points = killPoints(protocol);
    const kills = Number(SHIPPER_KILLS ?? points.length);

    it(`shows each line once and in order after ${kills} kills`, {
      timeout: 60_000 + kills * 20_000,
    }, async () => {
      const { path, write, topic, id, log, args, add, all } = await setUpShipping(kafka, 3);
      const relay = await startKillingRelay(kafka.brokers);
      const addresses = `${kafka.brokers}=${relay.address}`;
      const transform = write(
        'key.mjs',
        `export default (value) => ({ value, key: String(value.slice(5) % ${KEYS}) });`,
      );
      const paths = [`${write('app.log-0', '').slice(0, -1)}*`, log];
      const produce = [
        ...args(),
        '-X',
        `addresses=${addresses}`,
        '--transform',
        transform,
        '--threads',
        '2',
        ...paths,
      ];
      const settings = { brokers: kafka.brokers, checkpoint: 'checkpoint', 'exactly-once': id, threads: 3 };
      const agent = JSON.stringify({
        ...settings,
        property: { addresses },
        inputs: [{ paths, topic, transform }],
      });
      const commands = {
        backfill: produce,
        follow: [...produce, '--follow'],
        agent: ['agent', write('agent.yaml', agent)],
      };
      const saved = () => readCheckpoint(path('checkpoint'), () => {});
      let generation = 0;
      function rotate(how) {
        const rotated = `${log}-${++generation}`;
        if (how === 'rename') renameSync(log, rotated);
        else {
          copyFileSync(log, rotated);
          truncateSync(log);
        }
        add(500);
      }

      const choices = fc.record({
        mode: fc.constantFrom(...Object.keys(commands)),
        rotation: fc.constantFrom('rename', 'copy', undefined, undefined),
        rotatesLive: fc.boolean(),
        lines: fc.integer({ min: 500, max: 5000 }),
        nth: fc.integer({ min: 1, max: 4 }),
      });
      const runs = fc.sample(fc.noBias(choices), {
        seed: Number(SHIPPER_SEED) * 10 + protocol,
        numRuns: kills,
      });
      const doubts = { committed: 0, aborted: 0 };
      let doubted = '';
      for (const [index, { mode, rotation, rotatesLive, lines, ...run }] of runs.entries()) {
        const point = points[index % points.length];
        const isLive = mode !== 'backfill';
        // A run's first transaction has no records, and a backfill may have only one more. The first round spares it.
        const isAtStart = [InitProducerId, OffsetFetch].includes(point.api);
        const isFirst = index >= points.length && run.nth === 1;
        const isOnly = point.name.startsWith('Produce') && !isLive;
        const nth = isAtStart || isFirst || isOnly ? 1 : isLive ? Math.max(2, run.nth) : 2;
        add(lines);
        if (rotation && !(isLive && rotatesLive)) rotate(rotation);

        const { child, exited } = startCli(commands[mode], {
          nodeFlags: point.line ? killAtSave(point, nth) : [],
        });
        if (point.api) relay.arm(point, nth, () => child.kill('SIGKILL'));
        let ticks = 0;
        const writer = setInterval(() => {
          if (isLive) add(20);
          if (isLive && rotatesLive && rotation && ++ticks === 20) rotate(rotation);
        }, 25);
        const { stderr } = await exited.finally(() => clearInterval(writer));
        expect(child.signalCode, `Run ${index}, a ${mode}, was to end at "${point.name}". ${stderr}`).toBe(
          'SIGKILL',
        );

        const state = saved().exactlyOnce;
        if (isInDoubt(state) && state.pending.marker !== doubted) {
          doubted = state.pending.marker;
          const hasCommitted = point.name === 'EndTxn done' || point.line === 'committed';
          doubts[hasCommitted ? 'committed' : 'aborted']++;
        }
      }
      expect(await runCli(produce)).toMatchObject({ code: 0 });

      const seen = await committedValues(kafka, topic);
      const byKey = (lines) => lines.toSorted((a, b) => (numberOf(a) % KEYS) - (numberOf(b) % KEYS));
      const expected = byKey(all());
      const wrong = byKey(seen).findIndex((line, index) => line !== expected[index]);
      const around = (lines) => (wrong < 0 ? [] : lines.slice(wrong, wrong + 3));
      expect([seen.length, around(byKey(seen))]).toEqual([expected.length, around(expected)]);
      // The guarantee was at stake: kills left commits in doubt either way, and records that had to stay unseen.
      const aborted = (await readValues(kafka, topic)).length - seen.length - 3;
      expect(Math.min(doubts.committed, doubts.aborted)).toBeGreaterThanOrEqual(kills / 16);
      expect(aborted).toBeGreaterThan(kills);
      if (SHIPPER_KILLS)
        console.log({ protocol, kills, lines: seen.length, rotations: generation, aborted, doubts });
    });

    it('outlasts the timeout of a transaction, with lines whose file was deleted meanwhile', async () => {
      const { args, write, path, topic, log, add, all } = await setUpShipping(kafka);
      // The transaction stays open at the second line until the outage is over.
      const transform = write(
        'hold.mjs',
        `import { existsSync } from 'node:fs';
        import { setTimeout } from 'node:timers/promises';
        export default async (line) => {
          while (line === 'line 1' && !existsSync(${JSON.stringify(path('go'))})) await setTimeout(10);
          return line;
        };`,
      );
      add(100);
      const flags = ['--follow', '--transform', transform, '-X', 'transaction.timeout.ms=2000'];
      const shipper = startShipper([...args().slice(1), ...flags, log], { chunkBytes: 7 });
      await eventually(async () => expect(await readValues(kafka, topic)).toEqual(['line 0']));
      const [node] = kafka.nodes;
      await node.pause();
      try {
        node.cutConnections();
        rmSync(log);
        await sleep(2000);
      } finally {
        node.resume();
      }
      // This waits until the coordinator has aborted the transaction.
      expect(await committedValues(kafka, topic)).toEqual([]);
      write('go', '');
      await eventually(() => expect(shipper.totals.lines).toBe(100));
      const { summary, warnings } = await shipper.stop();
      expect(summary).toMatchObject({ outcome: 'finished', delivered: 100, failed: 0 });
      expect(warnings).toContainEqual(expect.stringContaining('outlived its timeout'));
      expect(await committedValues(kafka, topic)).toEqual(all());
    });

    it.each(['at its next line', 'after a timeout'])(
      'is fenced by a second shipper, and stops %s',
      async (when) => {
        const { args, path, id, log, add, arrived } = await setUpShipping(kafka);
        const isLate = when === 'after a timeout';
        const timeout = isLate ? ['-X', 'transaction.timeout.ms=1000'] : [];
        const first = startCli([...args(), ...timeout, '--follow', log]);
        add(3);
        await arrived();
        await eventually(() => expect(readCheckpoint(path('checkpoint'), () => {}).files[0].lines).toBe(3));
        copyFileSync(path('checkpoint'), path('copy'));
        const [node] = kafka.nodes;
        // The first waits for a reply until its transaction is as old as one that has timed out.
        if (isLate) {
          node.dropReplies();
          add(3);
        }
        const second = startCli([...args('copy'), '--follow', log]);
        await eventually(() =>
          expect(readCheckpoint(path('copy'), () => {}).exactlyOnce.committed).not.toBe(
            readCheckpoint(path('checkpoint'), () => {}).exactlyOnce.committed,
          ),
        );
        add(3);
        await arrived();
        if (isLate) {
          await sleep(1000);
          node.cutConnections();
        }
        const who = isLate
          ? /A shipper on .* has taken over the id/
          : /Another shipper has taken over the id/;
        expect(await first.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(who) });
        // The doctor asks about the id without taking it.
        expect(await runCli(['doctor', '-b', kafka.brokers, '--exactly-once', id])).toMatchObject({
          code: 0,
        });
        add(3);
        await arrived();
        second.child.kill('SIGTERM');
        expect(await second.exited).toMatchObject({ code: 0 });
      },
    );
  });
}
