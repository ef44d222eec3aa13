import { execFile } from 'node:child_process';
import { copyFile, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { describeWith } from '../../test/support/describe-with.js';

/** Returns the verifier's report. */
async function verify(...macros) {
  const cwd = await mkdtemp(join(tmpdir(), 'millrace-model-'));
  onTestFinished(() => rm(cwd, { recursive: true }));
  const run = (program, ...parameters) => promisify(execFile)(program, parameters, { cwd });
  await copyFile(new URL('../model/arena.pml', import.meta.url), join(cwd, 'arena.pml'));
  await run('spin', ...macros.map((macro) => `-D${macro}`), '-a', 'arena.pml');
  // Partial order reduction is unsound for a rendezvous in an `unless`, which is how writers die.
  await run('gcc', '-w', '-DSAFETY', '-DNOREDUCE', '-DMEMLIM=1024', '-o', 'pan', 'pan.c');
  // -E: the process that deals out deaths never ends. The model asserts for itself that no lock is stuck.
  return (await run('./pan', '-E', '-n', '-w22')).stdout;
}

describeWith(['spin', 'gcc'], 'the model of lock, append, hand-over, close and recovery', () => {
  it('holds in every state', { timeout: 180_000 }, async () => {
    const report = await verify();
    expect(report).toContain('errors: 0');
    expect(report).not.toMatch(/not completed|too small/);
    expect(Number(report.match(/(\d+) states, stored/)[1])).toBeGreaterThan(1_000_000);
  });

  it('holds when a writer reads the state before its locking is visible, as on arm64', async () => {
    const report = await verify('ARM64');
    expect(report).toContain('errors: 0');
    expect(report).not.toMatch(/not completed|too small/);
  });

  it.each([
    ['the commit store comes before the record', 'BUG_EARLY_COMMIT', 'found!=0'],
    ['a batch is linked before its first record', 'BUG_EARLY_LINK', 'found!=0'],
    ['a block is claimed before it is tagged', 'BUG_LATE_TAG', 'claimed'],
    ['the check for a close comes before the lock', 'BUG_UNLOCKED_CLOSE_CHECK', 'drained'],
    ['a close skips a lock that looks free, on arm64', 'ARM64 BUG_SKIPPED_LOCK', 'drained'],
  ])('fails if %s', async (_, macros, assertion) => {
    expect((await verify(...macros.split(' '))).match(/assertion violated.*/)?.[0]).toContain(assertion);
  });
});
