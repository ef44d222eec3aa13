// Stands in for node:fs, node:fs/promises, node:zlib and the lock. Every call lets the world move first.
import { EventEmitter } from 'node:events';
import { basename, dirname } from 'node:path';
import { gunzipSync, constants as zlib } from 'node:zlib';
import { after, between, operation, pause, wallMs, world } from './world';

// What is not simulated is only imported, and would not find the simulated files.
export * from 'node:fs';
export { copyFile, readFile } from 'node:fs/promises';
export { crc32 } from 'node:zlib';

const entries = new Map();
const descriptors = new Map();
const watchers = new Set();
let serial = 0;

const nowNs = () => BigInt(wallMs()) * 1_000_000n + BigInt(++serial);
const missing = (path) => Object.assign(new Error(`ENOENT: ${path}`), { code: 'ENOENT', syscall: 'open' });

function notify(path, event) {
  for (const watcher of watchers) {
    if (watcher.folder !== dirname(path)) continue;
    after(0.02, () => watchers.has(watcher) && watcher.listener(event, basename(path)), watcher.owner);
  }
}

function link(path, node) {
  if (entries.has(path)) entries.get(path).links--;
  if (node) entries.set(path, node).get(path).links++;
  else entries.delete(path);
  const folder = entries.get(dirname(path));
  if (folder) folder.ctimeNs = nowNs();
  notify(path, 'rename');
  return node;
}

/** The disk as the other programs use it. */
export const disk = {
  /** With many, the shipper changes over to polling. */
  callsPerWrite: 1,
  reset() {
    for (const each of [entries, descriptors, watchers]) each.clear();
    serial = 0;
    for (const folder of ['/', '/logs', '/state']) disk.create(folder, true).ctimeNs++;
  },
  create(path, isFolder = false) {
    const ns = nowNs();
    return link(path, {
      ino: serial,
      isFolder,
      links: 0,
      data: Buffer.alloc(0),
      birthtimeNs: ns,
      mtimeNs: ns,
      ctimeNs: ns,
    });
  },
  write(node, data) {
    node.data = data;
    node.mtimeNs = node.ctimeNs = nowNs();
    const paths = [...entries.keys()].filter((path) => entries.get(path) === node);
    for (const path of paths) for (let call = 0; call < disk.callsPerWrite; call++) notify(path, 'change');
  },
  append: (node, data) => disk.write(node, Buffer.concat([node.data, Buffer.from(data)])),
  rename(from, to) {
    const node = entries.get(from);
    link(from);
    link(to, node).ctimeNs = nowNs();
  },
  remove: (path) => link(path),
  get: (path) => entries.get(path),
};
disk.reset();

function statsOf(node, { bigint = false } = {}) {
  const number = bigint ? BigInt : Number;
  const { birthtimeNs, mtimeNs, ctimeNs } = node;
  return {
    ...{
      birthtimeNs,
      mtimeNs,
      ctimeNs,
      ctimeMs: bigint ? ctimeNs / 1_000_000n : Number(ctimeNs / 1000n) / 1000,
    },
    ...{ ino: number(node.ino), dev: number(1), size: number(node.data.length), nlink: number(node.links) },
    ...{ isFile: () => !node.isFolder, isDirectory: () => node.isFolder, isSymbolicLink: () => false },
  };
}

function nodeAt(path) {
  operation();
  if (!entries.has(path)) throw missing(path);
  return entries.get(path);
}

function alive() {
  operation();
  if (world.process.isDead) throw new Error('It was killed.');
}

export function statSync(path, options) {
  operation();
  if (entries.has(path)) return statsOf(entries.get(path), options);
  if (options?.throwIfNoEntry !== false) throw missing(path);
}

export function openSync(path, flags) {
  if (flags === 'w') alive();
  const node = flags === 'w' ? disk.create(path) : nodeAt(path);
  descriptors.set(++serial, node);
  return serial;
}

export function fstatSync(fd, options) {
  operation();
  return statsOf(descriptors.get(fd), options);
}

export function readSync(fd, memory, at, length, position) {
  operation();
  return descriptors
    .get(fd)
    .data.subarray(position, position + length)
    .copy(memory, at);
}

export function writeSync(fd, bytes, at, length, position) {
  alive();
  const node = descriptors.get(fd);
  const data = Buffer.concat([node.data], Math.max(node.data.length, position + length));
  bytes.copy(data, position, at, at + length);
  disk.write(node, data);
  return length;
}

/** In two steps, so that a kill can tear it. */
export function writeFileSync(fd, text) {
  for (const part of [text.subarray(0, text.length >> 1), text.subarray(text.length >> 1)]) {
    alive();
    disk.append(descriptors.get(fd), part);
  }
}

export function readdirSync(folder, { withFileTypes = false } = {}) {
  nodeAt(folder);
  return [...entries]
    .filter(([path]) => path !== folder && dirname(path) === folder)
    .map(([path, node]) => (withFileTypes ? { name: basename(path), ...statsOf(node) } : basename(path)));
}

export function mkdirSync(path) {
  alive();
  for (const folder of [dirname(path), path]) if (!entries.has(folder)) disk.create(folder, true);
}

export function rmSync(path) {
  alive();
  for (const other of [...entries.keys()]) if (other === path || dirname(other) === path) link(other);
}

export function watch(folder, listener) {
  const watcher = {
    folder,
    listener,
    owner: world.process,
    on: () => watcher,
    close: () => watchers.delete(watcher),
  };
  watchers.add(watcher);
  return watcher;
}

export const lstatSync = statSync;
export const closeSync = (fd) => descriptors.delete(fd);
export const fsyncSync = alive;
export const accessSync = nodeAt;
export const readFileSync = (path) => nodeAt(path).data.toString();
export const realpathSync = { native: (path) => nodeAt(path) && path };
export const statfsSync = () => ({ bavail: 1e9, bsize: 4096 });

/** Never resolves for a shipper that is killed meanwhile. */
function later() {
  operation();
  return pause(between(1, 20) / 10, world.process);
}

export const fdatasync = (_, done) => void later().then(() => done());
export const rm = (path) => later().then(() => entries.has(path) && link(path));
export const rename = (from, to) => later().then(() => disk.rename(from, to));
export const lock = async () => () => {};

export async function open(path, flags) {
  await later();
  const node = flags === 'w' ? disk.create(path) : nodeAt(path);
  async function writeFile(text) {
    // In two steps, so that a kill can tear it.
    for (const part of [text.subarray(0, text.length >> 1), text.subarray(text.length >> 1)]) {
      await later();
      disk.append(node, part);
    }
  }
  return { writeFile, sync: later, close: async () => {} };
}

/** The real one works on other threads, which no seed governs. */
export function createGunzip() {
  const stream = Object.assign(new EventEmitter(), { bytesWritten: 0, closed: false, destroy() {} });
  let [packed, doneBytes] = [Buffer.alloc(0), 0];
  stream.write = (bytes, done) => {
    packed = Buffer.concat([packed, bytes]);
    stream.bytesWritten = packed.length;
    const text = gunzipSync(packed, { finishFlush: zlib.Z_SYNC_FLUSH });
    if (text.length > doneBytes) stream.emit('data', text.subarray(doneBytes));
    doneBytes = text.length;
    void later().then(() => done());
  };
  stream.end = () => {
    try {
      gunzipSync(packed);
    } catch (error) {
      stream.emit('error', error);
    }
    void later().then(() => stream.emit('close'));
  };
  return stream;
}
