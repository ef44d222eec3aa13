import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { crc32, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { runCli, scratch } from '../../cli/test/support';
import { formatState, parseCheckpoint } from '../src/checkpoint/format';
import { extendSamples, SampleCheck } from '../src/checkpoint/progress';
import { identityOf, statOf, versionOf } from '../src/inputs/files/folder';
import { asText, dryRun, numbered, startShipper, withCheckpoint } from './support';

vi.mock('node:fs/promises', async (original) => {
  const real = await original();
  return { ...real, rename: vi.fn(real.rename) };
});

const fixture = (name) => readFileSync(fileURLToPath(new URL(`fixtures/${name}`, import.meta.url)), 'utf8');
const CONTENT = '\ufeffcafé\r\nsecond\nthird\n';
const FORMS = [CONTENT, gzipSync(CONTENT), Buffer.from(CONTENT, 'utf16le')];
const identityAt = (path) => identityOf(statOf(path));

function version1(files) {
  const checksum = crc32(JSON.stringify({ topic: 'logs', files }));
  return JSON.stringify(
    { format: 'millrace-checkpoint', version: 1, topic: 'logs', files, checksum },
    null,
    2,
  );
}

describe('version 1', () => {
  const text = fixture('version-1.checkpoint');

  it('opens whole', () => {
    const { topics, files } = parseCheckpoint(text);
    expect(topics).toEqual(['logs']);
    const restored = files.map(({ path, identity, seenNs, offset, lines, samples, finished }) => ({
      ...{ path, ...identity, seenNs, offset, lines, finished },
      crc32: samples[0][2],
    }));
    expect(restored).toEqual(JSON.parse(text).files);
  });

  it('resumes plain, gzip and UTF-16 files at the right line, and is then version 2', async () => {
    const { write, resume, values, checkpoint, saved } = await withCheckpoint();
    // Only where the files are is brought up to date.
    const files = JSON.parse(text).files.map((file, index) => {
      const path = write(`${index}.log`, FORMS[index]);
      return { ...file, path, ...identityAt(path) };
    });
    write('checkpoint', version1(files));
    const paths = files.map(({ path }) => path);
    expect((await dryRun(['--checkpoint', checkpoint, ...paths])).values).toEqual([
      'third',
      'third',
      'third',
    ]);
    expect(readFileSync(checkpoint, 'utf8')).toBe(version1(files));
    expect((await resume(...paths)).warnings).toEqual([]);
    expect(values()).toEqual(['third', 'third', 'third']);
    expect(readFileSync(checkpoint, 'utf8')).toContain('"version":2');
    await resume(...paths);
    expect(readFileSync(`${checkpoint}.before-upgrade`, 'utf8')).toBe(version1(files));
    expect(saved().map(({ lines }) => lines)).toEqual([3, 3, 3]);
  });

  it('checks all of a long file once, finds one that was compressed, and leaves a finished one unread', async () => {
    const { write, path, resume, values, saved } = await withCheckpoint();
    const shipped = (name) => asText(numbered(0, 9000, name));
    const files = ['grown', 'edited', 'packed', 'done'].map((name) => ({
      ...{ path: write(`${name}.log`, shipped(name)), ...identityAt(path(`${name}.log`)), seenNs: '0' },
      ...{ offset: shipped(name).length, lines: 9000, crc32: crc32(shipped(name)) },
      finished: versionOf(statOf(path(`${name}.log`))),
    }));
    write('checkpoint', version1(files));
    appendFileSync(path('grown.log'), 'more\n');
    write('packed.log.1.gz', gzipSync(`${shipped('packed')}late\n`));
    rmSync(path('packed.log'));
    write('edited.log', `${shipped('edited').replace('edited 4500', 'EDITED 4500')}end\n`);
    const { warnings } = await resume(path('*.log*'));
    expect(values().filter((value) => !/^edited/i.test(value))).toEqual(['more', 'late', 'end']);
    expect(values()).toHaveLength(9003);
    expect(warnings).toEqual([
      expect.stringContaining('edited.log is not the file that the checkpoint knows'),
    ]);
    const longest = (name) =>
      Math.max(
        ...saved()
          .find((file) => file.path === path(name))
          .samples.map(([, length]) => length),
      );
    expect(longest('grown.log')).toBeLessThanOrEqual(8192);
    expect(longest('done.log')).toBe(shipped('done').length);
  });

  it.each([
    ['empty', '', 'it is empty'],
    ['cut short', text.slice(0, 200), 'not JSON'],
    ['of another kind', '{"name":"x"}', 'format is not named'],
    ['without a field', text.replace('"lines"', '"lanes"'), 'a field is missing'],
    ['changed in one digit', text.replace('"offset": 17', '"offset": 18'), 'checksum'],
    ['from a later release', text.replace('"version": 1', '"version": 3'), 'Upgrade millrace'],
  ])('is named and left alone when %s', async (_, content, cause) => {
    const { write, resume, checkpoint, values } = await withCheckpoint();
    write('checkpoint', content);
    await expect(resume(write('a', 'a\n'))).rejects.toThrow(new RegExp(`${checkpoint}.*${cause}`));
    expect(readFileSync(checkpoint, 'utf8')).toBe(content);
    expect(values()).toEqual([]);
  });
});

describe('version 2', () => {
  const text = fixture('version-2.checkpoint');
  const [firstLine] = text.split('\n');

  it('opens, also as an editor saves it, and is what this release writes', () => {
    const saved = parseCheckpoint(text);
    expect(saved).toMatchObject({ generation: 9, topics: ['logs', 'audit'] });
    expect(saved.files.map(({ id, topic, offset, copyOf }) => [id, topic, offset, copyOf])).toEqual([
      [0, 'logs', 17, null],
      [1, 'logs', 17, null],
      [3, 'audit', 17, null],
      [4, 'logs', 17, 0],
    ]);
    expect(parseCheckpoint(`\ufeff${text.replaceAll('\n', '\r\n')}\r\n`)).toEqual(saved);
    expect(String(formatState(parseCheckpoint(firstLine)))).toBe(`${firstLine}\n`);
  });

  it('resumes plain, gzip and UTF-16 files at the right line', async () => {
    const { write } = scratch();
    const saved = parseCheckpoint(text);
    const files = FORMS.map((form, index) => {
      const path = write(`${index}.log`, form);
      return { ...saved.files[index], path, movedTo: null, identity: identityAt(path) };
    });
    const checkpoint = write('c', formatState({ ...saved, files }));
    const { values } = await dryRun(['--checkpoint', checkpoint, ...files.map(({ path }) => path)]);
    expect(values).toEqual(['third', 'third', 'third']);
  });

  it('gives an earlier state or none, wherever it is cut or a byte is changed', () => {
    const lines = text.trimEnd().split('\n');
    const states = lines.map((_, index) => parseCheckpoint(lines.slice(0, index + 1).join('\n')).files);
    for (let at = 0; at < text.length - 1; at += 5) {
      const soundLines = text.slice(0, at).split('\n').length - 1;
      if (text[at] === '\n') continue;
      for (const damaged of [text.slice(0, at), `${text.slice(0, at)}~${text.slice(at + 1)}`]) {
        if (soundLines === 0) expect(() => parseCheckpoint(damaged)).toThrow();
        else expect(parseCheckpoint(damaged).files).toEqual(states[soundLines - 1]);
      }
    }
  });

  it('refuses a feature that it does not know', () => {
    const later = formatState({ requires: ['pending-generations'], ...parseCheckpoint(text) });
    expect(() => parseCheckpoint(String(later))).toThrow('needs the feature "pending-generations"');
  });

  it('has samples that match their text, however that was cut into chunks', () => {
    const whole = Buffer.from(asText(numbered(0, 6000)));
    const lengths = fc.array(fc.oneof(fc.integer({ min: 1, max: 30 }), fc.integer({ min: 1, max: 20_000 })));
    const matches = fc.property(lengths, (chunks) => {
      let [samples, offset] = [[], 0];
      for (const length of chunks) {
        const chunk = whole.subarray(offset, offset + length);
        samples = extendSamples(samples, offset, chunk);
        offset += chunk.length;
      }
      expect(new SampleCheck(samples).push(0, whole)).toMatchObject({
        hasFailed: false,
        matchedBytes: offset,
      });
      expect(samples.length).toBeLessThanOrEqual(4);
      expect(samples.reduce((sum, [, length]) => sum + length, 0)).toBeGreaterThanOrEqual(
        Math.min(offset, 12_288),
      );
    });
    fc.assert(matches, { seed: 2 });
  });
});

describe('a damaged checkpoint', () => {
  async function shipped(...lines) {
    const setting = await withCheckpoint();
    const ship = (line) => {
      appendFileSync(setting.path('a.log'), `${line}\n`);
      return setting.resume(setting.path('a.log'));
    };
    for (const line of lines) await ship(line);
    return { ...setting, ship };
  }

  it('falls back to its backup, says so, and is kept', async () => {
    const { write, checkpoint, ship, values } = await shipped('a', 'b');
    const zeros = Buffer.alloc(statSync(checkpoint).size);
    write('checkpoint', zeros);
    expect((await ship('c')).warnings).toEqual([
      expect.stringMatching(/is damaged.*checkpoint\.backup is used/),
    ]);
    expect(readFileSync(`${checkpoint}.damaged`)).toEqual(zeros);
    expect((await ship('d')).warnings).toEqual([]);
    expect(values()).toEqual(['a', 'b', 'b', 'c', 'd']);
  });

  it('falls back to the save before a torn one', async () => {
    const { checkpoint, ship, values } = await shipped('a');
    appendFileSync(checkpoint, '{"generation":9,"fi');
    expect((await ship('b')).warnings).toEqual([expect.stringContaining('cut short at line')]);
    expect(values()).toEqual(['a', 'b']);
  });

  it('is not what a deleted one is: that starts afresh, and drops the backup', async () => {
    const { checkpoint, ship, values } = await shipped('a', 'b');
    rmSync(checkpoint);
    expect((await ship('c')).warnings).toEqual([]);
    expect(values()).toEqual(['a', 'b', 'a', 'b', 'c']);
    expect(existsSync(`${checkpoint}.backup`)).toBe(false);
  });
});

describe('saving', () => {
  it.runIf(spawnSync('bash', ['-c', 'ulimit -f 0']).status === 0)(
    'is tried before anything is sent',
    async () => {
      const { write, flags, values } = await withCheckpoint();
      const launcher = ['bash', '-c', 'trap "" XFSZ; ulimit -f 0; exec "$@"', '-'];
      const { code, stderr } = await runCli(['produce', ...flags, write('a.log', 'a\n')], { launcher });
      expect(stderr).toMatch(/cannot be written: EFBIG.*Nothing was sent/);
      expect([code, values()]).toEqual([1, []]);
    },
  );

  it('tries a rename again that fails for a moment, as on Windows', async () => {
    const { write, resume, saved } = await withCheckpoint();
    for (const code of ['EPERM', 'EBUSY', 'EACCES'])
      rename.mockRejectedValueOnce(Object.assign(new Error(code), { code }));
    expect((await resume(write('a.log', 'a\n'))).summary.outcome).toBe('finished');
    expect(saved()).toMatchObject([{ lines: 1 }]);
  });

  it('appends only the file that changed, and forgets files whose folders are gone', async () => {
    const { write, path, flags, resume, checkpoint, saved } = await withCheckpoint();
    for (const pod of numbered(0, 50, 'pod')) {
      mkdirSync(path(pod));
      write(`${pod}/0.log`, `${pod}\n`);
    }
    await resume(path('*/*.log'));
    const shipper = startShipper([...flags, '--follow', path('*/*.log')]);
    appendFileSync(path('pod 7/0.log'), 'more\n');
    await eventually(() => expect(saved()[7].lines).toBe(2));
    const [, ...saves] = readFileSync(checkpoint, 'utf8').trimEnd().split('\n');
    expect(new Set(saves.flatMap((line) => JSON.parse(line).files.map(({ id }) => id)))).toEqual(
      new Set([7]),
    );

    rmSync(path('pod 6'), { recursive: true });
    await eventually(() => expect(saved()).toHaveLength(49));
    expect((await shipper.stop()).warnings).toEqual([]);
    for (const pod of numbered(7, 50, 'pod')) rmSync(path(pod), { recursive: true });
    // This run does not name the files that are gone.
    await resume(path('pod 0/0.log'));
    expect(saved()).toHaveLength(6);
  });

  it('writes the file anew when its saves outgrow it', async () => {
    const { write, flags, checkpoint, saved } = await withCheckpoint();
    const paths = numbered(0, 250).map((name) => write(name, `${name}\n`));
    await startShipper([...flags, ...paths]).done;
    expect(parseCheckpoint(readFileSync(`${checkpoint}.backup`, 'utf8')).files.length).toBeGreaterThan(0);
    expect(saved().map(({ lines }) => lines)).toEqual(paths.map(() => 1));
  });
});
