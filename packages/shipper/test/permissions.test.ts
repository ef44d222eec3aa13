import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { freePort } from '../../../test/support/kafka/ports.js';
import { runCli, startCli, UNPRIVILEGED } from '../../cli/test/support';
import { withAgent } from './support';

it.each(['logs/a.log', 'logs'])(
  'names the forbidden %s, and is unhealthy until that is mended',
  async (name) => {
    const metrics = `127.0.0.1:${await freePort()}`;
    const { write, path, file, values } = await withAgent([{ paths: 'logs/*.log' }], { metrics });
    const health = async () => (await fetch(`http://${metrics}/healthz`)).text();
    mkdirSync(path('logs'));
    write('logs/a.log', 'a\n');
    chmodSync(path(name), 0);
    const { stderr } = await runCli(['agent', file, '--check'], { launcher: UNPRIVILEGED });
    expect(stderr).toContain(`'${path(name)}'. Give this user access`);
    const { child } = startCli(['agent', file], { launcher: UNPRIVILEGED });
    await eventually(async () => expect(await health()).toContain(`${path(name)} may not be read`));
    chmodSync(path(name), 0o700);
    child.kill('SIGHUP');
    await eventually(async () => expect([await health(), values()]).toEqual(['ok\n', ['a']]));
  },
);

it.each(['/**/closed/*', '/**/closed/**'])(
  'says nothing of a forbidden folder with exclude: %s',
  async (exclude) => {
    const { write, path, file, values } = await withAgent([{ paths: '**/*.log', exclude }]);
    mkdirSync(path('closed'), { mode: 0 });
    write('a.log', 'a\n');
    expect((await runCli(['agent', file, '--check'], { launcher: UNPRIVILEGED })).stderr).toBe('');
    const { child, exited } = startCli(['agent', file], { launcher: UNPRIVILEGED });
    await eventually(() => expect(values()).toEqual(['a']));
    child.kill();
    expect(await exited).toMatchObject({ code: 0, stderr: expect.not.stringContaining('EACCES') });
  },
);

it('names a link whose target is out of sight', async () => {
  const { path, file } = await withAgent([{ paths: '*.log' }]);
  symlinkSync(path('unmounted/a.log'), path('0.log'));
  expect((await runCli(['agent', file, '--check'])).stderr).toContain('0.log is a link to nothing');
});

it('is refused by --check if its rejects file may not be written', async () => {
  const { write, file } = await withAgent([{ paths: 'a.log' }]);
  chmodSync(write('checkpoint.rejects', ''), 0o400);
  const { code, stderr } = await runCli(['agent', file, '--check'], { launcher: UNPRIVILEGED });
  expect([code, stderr]).toEqual([2, expect.stringContaining('checkpoint.rejects cannot be opened')]);
});
