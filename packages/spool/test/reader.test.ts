import { crc32cOfParts as crc } from '@millrace/protocol';
import { describe, expect, it } from 'vitest';
import { Dice } from '../../../workers/sender/test/simulation/dice';
import { inspect, SpoolLog, unsentProgress } from '../src';
import { encodeFrame, FRAME_HEADER_BYTES, FrameKind, readFrameHeader } from '../src/frame';
import { finish, memoryDisk } from './memory-disk';

const SEEDS = Number(process.env.SPOOL_FUZZ_SEEDS ?? 500);
const open = (disk, maxBytes = 32 * 1024) => finish(SpoolLog.open(disk, crc, maxBytes));

function batchOf(text, partition = 0) {
  const fields = {
    acceptedAtMs: 1,
    codec: 0,
    isCompressed: false,
    baseTimestamp: 2,
    maxTimestamp: 3,
    keylessChoice: 0,
  };
  const head = {
    ...fields,
    topic: 'logs',
    partition,
    recordCount: 2,
    plainBytes: text.length,
    runs: [],
    replaces: null,
  };
  return { head, records: [Buffer.from(text)] };
}

/** A spool of several segments with progress between its batches, and the text of each batch. */
function sample(batches) {
  const disk = memoryDisk();
  const log = open(disk);
  const texts = Array.from({ length: batches }, (_, index) =>
    `batch ${index} `.padEnd(40 + (index % 90), '.'),
  );
  for (const [index, text] of texts.entries()) {
    finish(log.commit(index % 5 === 4 ? log.state.snapshot() : null, [batchOf(text, index % 3)]));
  }
  return { files: disk.files, texts };
}

function readAll(log) {
  const texts = [];
  for (let offset = 0; offset < log.state.endOffset; ) {
    const { batches, toOffset } = finish(log.read(offset));
    for (const batch of batches) if (batch.offset >= offset) texts.push(String(batch.bytes));
    offset = toOffset;
  }
  return texts;
}

function framesOf(bytes) {
  const frames = [];
  for (let at = 0, header = readFrameHeader(bytes, 0); header; header = readFrameHeader(bytes, at)) {
    frames.push(bytes.subarray(at, at + FRAME_HEADER_BYTES + header.bodyBytes));
    at += frames.at(-1).length;
  }
  return frames;
}

const noise = (dice, length) => Buffer.from(Array.from({ length }, () => dice.between(0, 255)));

/** Each takes a file's bytes and a place in them. */
const ACCIDENTS = {
  flip: (dice, bytes, at) => Buffer.from(bytes).fill(bytes[at] ^ (1 << dice.between(0, 7)), at, at + 1),
  zero: (dice, bytes, at) => Buffer.from(bytes).fill(0, at, Math.min(bytes.length, at + dice.spread(600))),
  scramble: (dice, bytes, at) =>
    Buffer.concat([bytes.subarray(0, at), noise(dice, 30), bytes.subarray(at + 30)]),
  truncate: (_dice, bytes, at) => bytes.subarray(0, at),
  extend: (dice, bytes) => Buffer.concat([bytes, noise(dice, dice.spread(300))]),
};

/** Gives a frame a changed body, or a huge length, with checksums that are right. */
function forge(dice, bytes) {
  const frames = framesOf(bytes);
  const index = dice.between(0, frames.length - 1);
  if (frames.length === 0) return bytes;
  const body = Buffer.from(frames[index].subarray(FRAME_HEADER_BYTES));
  const at = dice.between(0, body.length - 1);
  body.fill(dice.pick([0xff, 0xfe, 0x7e, 0, 1]), at, Math.min(body.length, at + dice.spread(9)));
  const claimed = dice.chance(0.2) ? [{ length: 2 ** 32 - 1 }] : [body];
  const [header] = encodeFrame(dice.between(0, 4), claimed, () => crc([body], 0));
  return Buffer.concat(frames.toSpliced(index, 1, header, body));
}

describe(`${SEEDS} seeds of damage`, { timeout: 60_000 + 20 * SEEDS }, () => {
  const { files, texts } = sample(40);

  /** Uses the spool in every way, within a bound on the work and the memory. Returns what it could read. */
  function exercise(damaged) {
    const disk = memoryDisk(damaged);
    const largest = Math.max(...[...damaged.values()].map(({ length }) => length));
    const contents = finish(inspect(disk, crc));
    const log = open(disk);
    finish(log.commit(null, [batchOf('after')]));
    const read = readAll(log);
    for (let cleanings = 0; finish(log.clean(true)); cleanings++) expect(cleanings).toBeLessThan(20);
    expect(disk.reads).toBeLessThan(1000);
    expect(disk.largestRead).toBeLessThanOrEqual(largest + 1024);
    return { read, contents };
  }

  it('cost only the frames that they touch, and are never passed over in silence', () => {
    for (let seed = 1; seed <= SEEDS; seed++) {
      const dice = new Dice(seed);
      const [name, bytes] = dice.pick([...files]);
      const kind = dice.pick(Object.keys(ACCIDENTS));
      const changed = ACCIDENTS[kind](dice, bytes, dice.between(0, bytes.length - 1));
      const { read, contents } = exercise(new Map(files).set(name, changed));
      const harmed = framesOf(bytes).filter((frame) => !changed.includes(frame));
      const intact = texts.filter((text) => !harmed.some((frame) => frame.includes(text)));
      expect(read, `seed ${seed}`).toEqual([...intact, 'after']);
      // A cut between two frames leaves no bad byte. The topic's count of records shows that loss.
      if (harmed.length > 0 && kind !== 'truncate')
        expect(contents.damage.length + contents.tornTailBytes, `seed ${seed}`).toBeGreaterThan(0);
    }
  });

  it('with forged checksums cause no crash, hang or large allocation', () => {
    let accepted = 0;
    for (let seed = 1; seed <= SEEDS; seed++) {
      const dice = new Dice(seed);
      const [name, bytes] = dice.pick([...files]);
      const { contents } = exercise(new Map(files).set(name, forge(dice, forge(dice, bytes))));
      if (contents.damage.length === 0) accepted++;
    }
    expect(accepted).toBeGreaterThan(0);
    expect(accepted).toBeLessThan(SEEDS);
  });
});

it('does not take a frame inside a torn record for one of its own', () => {
  const disk = memoryDisk();
  const log = open(disk);
  finish(log.commit({ clusterId: 'ghost', topics: [] }, []));
  const [[name, frames]] = disk.files;
  finish(log.commit({ clusterId: 'real', topics: [] }, [batchOf('kept')]));
  finish(log.commit(null, [{ ...batchOf('torn'), records: [frames, Buffer.alloc(10)] }]));
  disk.files.set(name, disk.files.get(name).subarray(0, -5));
  expect(framesOf(frames).map((frame) => readFrameHeader(frame, 0).kind)).toContain(FrameKind.progress);
  expect(finish(inspect(disk, crc))).toMatchObject({ clusterId: 'real', records: 2, damage: [] });
});

it.each([100, 1000])('opens a backlog of %i batches by reading one segment', (batches) => {
  const disk = memoryDisk(sample(batches).files);
  expect(open(disk).state.snapshot().topics[0].records).toBe(2 * batches);
  expect(disk.bytesRead).toBeLessThan(3 * 1024);
});

it('says that progress is lost once both of the last snapshots are', () => {
  const { files } = sample(40);
  const names = [...files.keys()];
  const hasLostProgress = (count) => {
    const damaged = new Map(files);
    for (const name of names.slice(-count)) damaged.set(name, Buffer.from(files.get(name)).fill(0, 0, 4));
    return open(memoryDisk(damaged)).recovery.hasLostProgress;
  };
  expect([hasLostProgress(1), hasLostProgress(2)]).toEqual([false, true]);
});

it('says that progress is lost if the last snapshot is damaged, and the one before was removed for space', () => {
  const { files } = sample(40);
  const [spare, last] = [...files.keys()].slice(-2);
  files.delete(spare);
  expect(open(memoryDisk(new Map(files))).recovery.hasLostProgress).toBe(false);
  files.get(last).fill(0, 0, 4);
  expect(open(memoryDisk(files)).recovery.hasLostProgress).toBe(true);
});

it('removes the segments that no partition needs, but keeps the last two', () => {
  const disk = memoryDisk(sample(40).files);
  const log = open(disk);
  const { endOffset } = log.state;
  const [topic] = log.state.snapshot().topics;
  const partitions = topic.partitions.map(({ partition }) => unsentProgress(partition, endOffset, endOffset));
  finish(log.commit({ clusterId: null, topics: [{ ...topic, partitions }] }, []));
  expect(disk.files.size).toBeGreaterThan(4);
  finish(log.clean(false));
  expect(disk.files.size).toBe(2);
});

describe('on a disk with no space left', () => {
  const full = () => {
    throw Object.assign(new Error('ENOSPC'), { code: 'ENOSPC' });
  };

  it('removes a finished segment although the rewrite of a later one keeps failing', () => {
    const disk = memoryDisk();
    const before = open(disk);
    const [needed, done] = [batchOf('needed'), batchOf('done'.padEnd(1100, '.'), 1)];
    for (const batches of [[needed, done], [done], [needed, done], [done], [done]])
      finish(before.commit(null, batches));
    const { endOffset } = before.state;
    const [topic] = before.state.snapshot().topics;
    const partitions = [unsentProgress(1, endOffset, endOffset)];
    finish(before.commit({ clusterId: null, topics: [{ ...topic, partitions }] }, []));
    const [first, finished, third] = disk.files.keys();
    const log = open({ ...disk, writeFile: full });
    finish(log.commit(null, [done]));
    let failures = 0;
    for (let cleanings = 0; cleanings < 10; cleanings++) {
      try {
        finish(log.clean(true));
      } catch {
        failures++;
      }
    }
    expect(failures).toBeGreaterThan(2);
    expect([first, finished, third].map((name) => disk.files.has(name))).toEqual([true, false, true]);
  });

  it('removes nothing before a commit has synced what the last run left', () => {
    const disk = memoryDisk(sample(40).files);
    const before = open(disk);
    const { endOffset } = before.state;
    const [topic] = before.state.snapshot().topics;
    const partitions = topic.partitions.map(({ partition }) =>
      unsentProgress(partition, endOffset, endOffset),
    );
    finish(before.commit({ clusterId: null, topics: [{ ...topic, partitions }] }, []));
    const names = [...disk.files.keys()];
    const log = open({
      ...disk,
      *freeBytes() {
        return yield () => 100;
      },
    });
    finish(log.clean(true));
    expect([...disk.files.keys()]).toEqual(names);
    finish(log.commit(null, [batchOf('text')]));
    finish(log.clean(true));
    expect(disk.files.size).toBe(1);
  });

  it('gives back at once what a failed commit has taken', () => {
    const disk = memoryDisk();
    const { append } = disk;
    disk.append = function* (...parts) {
      yield* append(...parts);
      full();
    };
    expect(() => finish(open(disk).commit(null, [batchOf('text')]))).toThrow('ENOSPC');
    expect([...disk.files.values()].map(({ length }) => length)).toEqual([0]);
  });
});
