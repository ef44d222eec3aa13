import {
  appendFileSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

export const ROTATIONS = [
  'rename',
  'rename and compress',
  'copy and truncate',
  'copy, truncate and compress',
];

/** A pod's log, as its writer and its rotation treat it. Each line is "POD NUMBER" and some padding. */
export class Pod {
  lineCount = 0;
  private rotations = 0;
  /** The rest of a line that is half written. */
  private unwritten = '';
  /** A rotated file that is compressed at the next rotation, as kubelet does it. */
  private uncompressed;
  readonly log;

  constructor(
    readonly folder,
    readonly name,
    readonly rotation,
  ) {
    mkdirSync(join(folder, 'app'), { recursive: true });
    this.log = join(folder, 'app', '0.log');
  }

  write(count, endsInsideLine = false) {
    let text = this.unwritten;
    for (let index = 0; index < count; index++) {
      text += `${this.name} ${this.lineCount} ${'.'.repeat((this.lineCount++ * 37) % 150)}\n`;
    }
    this.unwritten = endsInsideLine && count > 0 ? text.slice(-2) : '';
    appendFileSync(this.log, text.slice(0, text.length - this.unwritten.length));
  }

  rotate(compressesAtOnce) {
    this.write(0);
    const rotated = `${this.log}.20260101-${String(this.rotations++).padStart(6, '0')}`;
    if (this.rotation.startsWith('rename')) renameSync(this.log, rotated);
    else {
      copyFileSync(this.log, rotated);
      truncateSync(this.log);
    }
    if (!this.rotation.endsWith('compress')) return;
    this.compress();
    this.uncompressed = rotated;
    if (compressesAtOnce) this.compress();
  }

  remove() {
    rmSync(this.folder, { recursive: true });
  }

  private compress() {
    const path = this.uncompressed;
    if (!path || !existsSync(path)) return;
    writeFileSync(`${path}.tmp`, gzipSync(readFileSync(path)));
    renameSync(`${path}.tmp`, `${path}.gz`);
    rmSync(path);
  }
}
