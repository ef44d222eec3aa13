import { codeOf, type Disk, type FileEntry } from './disk';
import type { Damage } from './scanner';
import type { Task } from './task';

export const isDamageFile = ({ name }: FileEntry): boolean => /^\d{20}\.spool\.\d+\.damaged$/.test(name);
export const damageFileOf = ({ segment, start }: Damage): string => `${segment}.${start}.damaged`;

export interface DamageReport extends Damage {
  /** The file that holds a copy of the damaged bytes, or null if none could be made. */
  keptIn: string | null;
}

/** Keeps a copy of each piece of damage, and reports it once, however often it is read. */
export class DamageKeeper {
  readonly #known: Set<string>;
  readonly #reports: DamageReport[] = [];

  constructor(
    private readonly disk: Disk,
    files: FileEntry[],
  ) {
    this.#known = new Set(files.filter(isDamageFile).map(({ name }) => name));
  }

  *keep(damage: Damage): Task<void> {
    const name = damageFileOf(damage);
    if (this.#known.has(name)) return;
    this.#known.add(name);
    const bytes = Buffer.allocUnsafeSlow(damage.end - damage.start);
    try {
      const length = yield* this.disk.read(damage.segment, damage.start, bytes);
      yield* this.disk.writeFile(name, [bytes.subarray(0, length)]);
      this.#reports.push({ ...damage, keptIn: name });
    } catch (error) {
      // A full disk must not stop the valid frames from draining.
      if (!codeOf(error)) throw error;
      this.#reports.push({ ...damage, keptIn: null });
    }
  }

  takeReports(): DamageReport[] {
    return this.#reports.splice(0);
  }
}
