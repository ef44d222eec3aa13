import { refusedRecordOf } from '@millrace/spool';
import { observeRead } from './situations';

/** Small, so that a power cut can tear a frame in many places. */
const SECTOR_BYTES = 64;

const errorOf = (code) => Object.assign(new Error(`${code}: simulated`), { code });

function resized(bytes, size) {
  const result = Buffer.alloc(size);
  bytes.copy(result);
  return result;
}

/** A file's bytes as the system's cache has them, and as the device does. */
class File {
  cached = Buffer.alloc(0);
  stored = Buffer.alloc(0);
  #dirty = new Set();

  write(position, bytes) {
    this.cached = resized(this.cached, Math.max(this.cached.length, position + bytes.length));
    bytes.copy(this.cached, position);
    for (let at = position - (position % SECTOR_BYTES); at < position + bytes.length; at += SECTOR_BYTES)
      this.#dirty.add(at);
  }

  /** Like Linux after a failed sync, it forgets the sectors that it skips, and a later sync does not write them. */
  writeBack(size, isWritten) {
    this.stored = resized(this.stored, size);
    for (const at of this.#dirty)
      if (at < Math.min(size, this.cached.length) && isWritten())
        this.cached.copy(this.stored, at, at, at + SECTOR_BYTES);
    this.#dirty.clear();
  }
}

/** A directory that keeps only what was synced. Of the rest, a power cut leaves any part, in any order. */
export class SimulatedDisk {
  files = new Map();
  /** Somebody else's files take this much of the disk. */
  foreignBytes = 0;
  damageReports = 0;
  recordsReportedLost = 0;
  /** The lines of `refused.jsonl`. Another process has the directory until `lockedUntilMs`. */
  refused = [];
  lockedUntilMs = 0;
  #storedNames = new Map();
  /** The changes to the directory since its last sync. Each is applied whole or not at all. */
  #changes = [];

  constructor(world) {
    this.world = world;
  }

  get usedBytes() {
    return [...this.files.values()].reduce((sum, { cached }) => sum + cached.length, 0);
  }

  get #freeBytes() {
    return Math.max(0, this.world.plan.diskBytes - this.foreignBytes - this.usedBytes);
  }

  cutPower() {
    const { dice } = this.world;
    for (const change of this.#changes.splice(0)) {
      if (dice.chance(0.5)) change(this.#storedNames);
      else this.world.count('directory change lost');
    }
    this.files = new Map(this.#storedNames);
    for (const file of this.files.values()) {
      const sizes = [file.stored.length, file.cached.length];
      const share = dice.pick([0, 0.5, 0.9, 1]);
      file.writeBack(dice.pick([...sizes, dice.between(Math.min(...sizes), Math.max(...sizes))]), () =>
        dice.chance(share),
      );
      if (!file.stored.equals(file.cached)) this.world.count('unsynced write torn');
      file.cached = Buffer.from(file.stored);
    }
  }

  /** Returns whether there was a byte to flip. */
  flipByte() {
    const { dice } = this.world;
    const file = dice.pick(
      [...this.files.values()].filter(({ stored, cached }) => stored.length > 0 && stored.equals(cached)),
    );
    if (!file) return false;
    const at = dice.between(0, file.stored.length - 1);
    file.cached[at] = file.stored[at] ^= 1 << dice.between(0, 7);
    return true;
  }

  onDamageReported(lostRecords) {
    this.world.count('damage reported');
    this.damageReports++;
    this.recordsReportedLost += lostRecords;
  }

  lock = () =>
    this.#operate('lock', () => {
      if (this.world.clock.nowMs >= this.lockedUntilMs) return null;
      this.world.count('waited for the directory');
      return 'the process before';
    });

  keepRefused = (lines) =>
    this.#operate('keep refused records', () => {
      if (this.world.weather.strikes('failed sync')) throw errorOf('EIO');
      if (this.world.weather.strikes('file of refused records full')) return false;
      this.world.count('refused records filed');
      for (const line of lines.trim().split('\n'))
        this.refused.push({ ...refusedRecordOf(line), error: JSON.parse(line).error });
      return true;
    });

  close = () => this.#operate('close', () => {});
  freeBytes = () => this.#operate('freeBytes', () => this.#freeBytes);
  list = () =>
    this.#operate('list', () => [...this.files].map(([name, { cached }]) => ({ name, size: cached.length })));

  read = (name, position, into) => observeRead(this.world, this.#read(name, position, into));

  #read = (name, position, into) =>
    this.#operate(`read ${name} at ${position}`, () => {
      if (this.world.weather.strikes('failed read')) throw errorOf('EIO');
      const bytes = this.files.get(name)?.cached;
      if (!bytes) throw errorOf('ENOENT');
      return position < bytes.length ? bytes.copy(into, 0, position) : 0;
    });

  append = (name, position, parts) =>
    this.#operate(`append ${name} at ${position}`, () => this.#write(this.#open(name), position, parts));

  truncate = (name, size) =>
    this.#operate(`truncate ${name} to ${size}`, () => {
      const file = this.#open(name);
      file.cached = resized(file.cached, size);
    });

  sync = (name) => this.#operate(`sync ${name}`, () => this.#sync(this.#open(name)));

  *writeFile(name, parts) {
    yield* this.truncate(name, 0);
    yield* this.append(name, 0, parts);
    yield* this.sync(name);
  }

  rename = (from, to) =>
    this.#operate(`rename to ${to}`, () => {
      const file = this.files.get(from);
      this.world.count('segment compacted');
      this.#change((names) => names.set(to, file).delete(from));
    });

  remove = (name) => this.#operate(`remove ${name}`, () => this.#change((names) => names.delete(name)));

  syncDirectory = () =>
    this.#operate('sync the directory', () => {
      if (this.world.weather.strikes('failed sync')) throw errorOf('EIO');
      for (const change of this.#changes.splice(0)) change(this.#storedNames);
    });

  #change(change) {
    change(this.files);
    this.#changes.push(change);
  }

  #open(name) {
    const file = this.files.get(name) ?? new File();
    if (!this.files.has(name)) this.#change((names) => names.set(name, file));
    return file;
  }

  #write(file, position, parts) {
    const bytes = Buffer.concat(parts);
    const room = this.#freeBytes;
    file.write(position, bytes.subarray(0, room));
    if (bytes.length <= room) return;
    this.world.count('write met a full disk');
    if (file === this.files.get('compacting.draft')) this.world.count('compaction met a full disk');
    throw errorOf('ENOSPC');
  }

  #sync(file) {
    const { weather, dice } = this.world;
    const fails = weather.strikes('failed sync');
    file.writeBack(file.cached.length, () => !fails || dice.chance(0.5));
    if (fails) throw errorOf('EIO');
  }

  /** An operation takes effect after some time, and returns after some more. Either is void once the process has ended. */
  *#operate(description, act) {
    const { world } = this;
    const { restarts } = world;
    const later = (action) =>
      world.clock.after(world.plan.diskMs * world.dice.next(), () => restarts === world.restarts && action());
    return yield (resume) =>
      later(() => {
        let outcome: unknown[];
        try {
          outcome = [null, act()];
        } catch (error) {
          outcome = [error];
        }
        world.trace?.(`disk: ${description} ${outcome[0]?.code ?? ''}`);
        later(() => resume(...outcome));
      });
  }
}
