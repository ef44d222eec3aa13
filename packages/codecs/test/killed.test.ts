import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { workerFile } from '../../../test/support/worker-file';

describe.each(['gzip', 'snappy', 'lz4', 'zstd'])('a thread compressing with %s', (codec) => {
  it.concurrent.each([
    ['terminate', 4],
    ['exit-thread', 4],
    ['exit-process', 1],
  ])('does not abort the process on %s', async (ending, rounds) => {
    const script = workerFile(import.meta.url, 'killed');
    const output = await promisify(execFile)(process.execPath, [script, codec, ending, String(rounds)]);
    expect(output).toEqual({ stdout: 'busy\n'.repeat(rounds), stderr: '' });
  });
});
