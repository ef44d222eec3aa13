// The other programs on the machine: a log's writer, and whatever rotates it.
import { gzipSync } from 'node:zlib';
import { disk } from './disk';
import { between, oneOf } from './world';

/** Ends at one of the shipper's next file operations, or soon. */
const aMoment = () => ({ operations: between(1, 14), ms: between(1, 300) });

/** Writes numbered lines in pieces: parts of a plain line, or the partial lines of a container. */
export function* writer(log) {
  while (!log.isOver) {
    const line = `${log.name} ${log.lines.length} ${between(0, 1e8)
      .toString(36)
      .repeat(oneOf([1, 1, 5, 150]))}`;
    const cut = oneOf([0, between(1, line.length - 1)]);
    const cri = (tag, text) => `2026-01-01T00:00:00Z stdout ${tag} ${text}\n`;
    let [first, rest] = [line.slice(0, cut), line.slice(cut)];
    log.lines.push(line);
    if (first) {
      disk.append(log.file, log.isCri ? cri('P', first) : first);
      log.isInsideLine = !log.isCri;
      // A line can stay unfinished through several rotations. A container's pieces would be sent apart by then.
      const stalls = log.stalls && !log.isCri && between(0, log.isSparse ? 2 : 30) === 0;
      yield stalls ? between(5000, 18_000) : oneOf([aMoment(), between(1, 700)]);
    }
    if (first && log.stalls && !log.isCri && rest.length > 1 && between(0, log.isSparse ? 1 : 3) === 0) {
      disk.append(log.file, rest[0]);
      rest = rest.slice(1);
      yield oneOf([aMoment(), aMoment(), aMoment(), between(1, 10_000)]);
    }
    disk.append(log.file, log.isCri ? cri('F', rest) : `${rest}\n`);
    log.isInsideLine = false;
    if (log.mustReopen) [log.file, log.mustReopen] = [disk.get(log.path), false];
    yield oneOf([aMoment(), between(1, 500)]);
  }
}

function* writeSlowly(path, data, stallsMs) {
  const file = disk.create(path);
  for (let at = 0; at < data.length; ) {
    // The first write often comes just after the shipper has opened the file.
    yield at === 0 ? { operations: between(1, 40), ms: between(20, 600) } : oneOf([aMoment(), ...stallsMs]);
    const end = oneOf([data.length, data.length, at + between(1, 20), between(at + 1, data.length)]);
    disk.append(file, data.subarray(at, end));
    at = end;
  }
}

function* compress(path) {
  yield* writeSlowly(`${path}.gz`, gzipSync(disk.get(path).data), [50, 50, 7000]);
  yield aMoment();
  disk.remove(path);
}

function* rename(log, path) {
  // A runtime opens the new file between two pieces, and any other writer between two lines.
  while (log.isInsideLine) yield 1;
  disk.rename(log.path, path);
  yield aMoment();
  disk.create(log.path);
  if (log.isInsideLine) log.mustReopen = true;
  else log.file = disk.get(log.path);
  while (log.mustReopen) yield 10;
}

function* copyAndTruncate(log, path) {
  yield* writeSlowly(path, log.file.data, []);
  // What is written between the copy and the truncation is lost to any shipper, so here nothing is.
  const copy = disk.get(path);
  disk.append(copy, log.file.data.subarray(copy.data.length));
  disk.write(log.file, Buffer.alloc(0));
}

export const ROTATIONS = {
  create: rename,
  copytruncate: copyAndTruncate,
  *compress(log, path) {
    yield* rename(log, path);
    yield oneOf([aMoment(), 500]);
    yield* compress(path);
  },
  *delaycompress(log, path, older) {
    if (disk.get(older)) yield* compress(older);
    yield* rename(log, path);
  },
  *renamecopy(log, path) {
    yield* rename(log, `${path}.tmp`);
    yield* writeSlowly(path, disk.get(`${path}.tmp`).data, [50]);
    disk.remove(`${path}.tmp`);
  },
  *'copytruncate and compress'(log, path) {
    yield* copyAndTruncate(log, path);
    yield aMoment();
    yield* compress(path);
  },
  *'copytruncate through another folder'(log, path) {
    yield* copyAndTruncate(log, `/${log.name}`);
    yield between(1, 500);
    disk.append(disk.create(`${path}.gz`), gzipSync(disk.get(`/${log.name}`).data));
  },
};

export function* rotator(log, rotate, isDated) {
  const dated = (round) => `${log.path}-${20260101 + round}`;
  for (let round = 0; round < 4; round++) {
    yield between(6000, 9000);
    for (let number = isDated ? 0 : round; number > 0; number--) {
      for (const end of ['', '.gz'])
        if (disk.get(`${log.path}.${number}${end}`))
          disk.rename(`${log.path}.${number}${end}`, `${log.path}.${number + 1}${end}`);
      yield { operations: between(1, 14), ms: 1 };
    }
    yield* isDated
      ? rotate(log, dated(round), dated(round - 1))
      : rotate(log, `${log.path}.1`, `${log.path}.2`);
  }
  yield 1000;
  log.isOver = true;
}
