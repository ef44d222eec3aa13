/** A disk that answers at once. `largestRead` is the largest buffer that it was asked to fill. */
export function memoryDisk(files = new Map()) {
  const contentOf = (name) => files.get(name) ?? Buffer.alloc(0);
  const operations = {
    lock: () => true,
    close() {},
    sync() {},
    syncDirectory() {},
    freeBytes: () => Infinity,
    list: () => [...files].map(([name, { length }]) => ({ name, size: length })),
    read(name, position, into) {
      disk.reads++;
      disk.bytesRead += into.length;
      disk.largestRead = Math.max(disk.largestRead, into.length);
      return contentOf(name).subarray(position).copy(into);
    },
    append: (name, position, parts) =>
      files.set(name, Buffer.concat([contentOf(name).subarray(0, position), ...parts])),
    truncate: (name, size) => files.set(name, contentOf(name).subarray(0, size)),
    writeFile: (name, parts) => files.set(name, Buffer.concat(parts)),
    rename: (from, to) => files.set(to, files.get(from)).delete(from),
    remove: (name) => files.delete(name),
  };
  const disk = { files, reads: 0, bytesRead: 0, largestRead: 0 };
  for (const [name, operate] of Object.entries(operations)) {
    disk[name] = function* (...args) {
      return yield () => operate(...args);
    };
  }
  return disk;
}

/** Runs a task on such a disk to its end. */
export function finish(task) {
  let step = task.next();
  while (!step.done) step = task.next(step.value());
  return step.value;
}
