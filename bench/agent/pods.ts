import { closeSync, fsyncSync, mkdirSync, openSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratchDirectory } from '../lib/paths';
import { Random } from '../producers/data';
import { event } from '../ship/log';

const folder = join(scratchDirectory, 'pods');

export const removeLogs = () => rmSync(folder, { recursive: true, force: true });

/** A tree of container logs as the kubelet lays it out. */
export class Pods {
  readonly glob = join(folder, '*/*/*.log');
  readonly files: string[];
  lines = 0;
  private readonly random = new Random();
  /** What the containers write. */
  contents = Array.from({ length: 20_000 }, () => event(this.random).split('\n'))
    .flat()
    // rsyslog cannot join pieces, so no line is long enough to be split.
    .filter((line) => Buffer.byteLength(line) < 16_000);
  private nanoseconds = 0;
  private turn = 0;

  /** Makes empty files, one for each container of a pod. */
  constructor(count: number, containers = ['app', 'proxy']) {
    removeLogs();
    const pods = Array.from({ length: Math.ceil(count / containers.length) }, (_, index) => {
      const uid = [8, 4, 4, 4, 12].map((digits) => this.random.hex(digits)).join('-');
      return `team-${index % 20}_web-${this.random.hex(10)}-${index}_${uid}`;
    });
    this.files = pods
      .flatMap((pod) => containers.map((name) => join(folder, pod, name, '0.log')))
      .slice(0, count);
    for (const file of this.files) {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, '');
    }
  }

  /** The next line of a busy container, about a millisecond after the last. */
  line(prefix = ''): string {
    const { random } = this;
    this.nanoseconds += random.below(2e6);
    const second = new Date(1.7e12 + this.nanoseconds / 1e6).toISOString().slice(0, 19);
    // As in Go's RFC3339Nano, which containerd uses, the fraction has no trailing zeros.
    const fraction = `.${String(this.nanoseconds % 1e9).padStart(9, '0')}`.replace(/\.?0*$/, '');
    const stream = random.below(20) === 0 ? 'stderr' : 'stdout';
    return `${second}${fraction}Z ${stream} F ${prefix}${random.pick(this.contents)}\n`;
  }

  /** Writes lines that are marked with their time to the files in turn, at a steady rate. Returns how many. */
  async writeSteadily(files: string[], linesPerSecond: number, ms: number): Promise<number> {
    const fds = files.map((file) => openSync(file, 'a'));
    const startedMs = performance.now();
    const total = (linesPerSecond * ms) / 1000;
    for (let written = 0; written < total; await sleep(1)) {
      const due = Math.min(total, ((performance.now() - startedMs) * linesPerSecond) / 1000);
      for (; written < due; written++)
        writeSync(fds[this.turn++ % fds.length], this.line(`@written=${Date.now()} `));
    }
    fds.forEach(closeSync);
    return total;
  }

  /** Adds lines to a file, and returns them. With `minBytes`, they are repeated until it has that size. */
  fill(file: string, lines: number, minBytes = 1): string {
    const text = Array.from({ length: lines }, () => this.line()).join('');
    const block = Buffer.from(text);
    const fd = openSync(file, 'a');
    for (let bytes = 0; bytes < minBytes; bytes += block.length) {
      writeFileSync(fd, block);
      this.lines += lines;
    }
    // Otherwise the kernel would write it out during a measurement.
    if (lines > 1) fsyncSync(fd);
    closeSync(fd);
    return text;
  }
}
