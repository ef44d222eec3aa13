import type { Crc32c } from '@millrace/protocol';
import { NoPartition } from './batch';
import { damageFileOf, isDamageFile } from './damage';
import type { Disk } from './disk';
import { FORMAT_VERSION, FrameKind } from './frame';
import { recover } from './recovery';
import { type Damage, Scanner } from './scanner';
import { segmentsAmong } from './segment';
import type { Task } from './task';

export interface SpoolContents {
  /** The latest among its frames. */
  formatVersion: number;
  clusterId: string | null;
  segments: number;
  bytes: number;
  records: number;
  /** Records that have sequence numbers, and so may be in Kafka already. */
  recordsInDoubt: number;
  /** At least so many of `records` are in no intact frame, because of damage or a segment that was removed. */
  recordsMissing: number;
  oldestAtMs: number | null;
  topics: { name: string; records: number; partitions: number[] }[];
  tornTailBytes: number;
  damage: { segment: string; start: number; bytes: number; keptIn: string | null }[];
  /** Copies of damaged bytes, those of segments that are gone included. */
  damageFiles: string[];
}

/** Checks every frame of a directory. It takes no lock, and writes nothing. */
export function* inspect(disk: Disk, crc: Crc32c): Task<SpoolContents> {
  const files = yield* disk.list();
  const segments = segmentsAmong(files);
  const scanner = new Scanner(disk, crc);
  const { state, tornTail } = yield* recover(scanner, segments);
  const { clusterId, topics } = state.snapshot();
  const damageFiles = files.filter(isDamageFile).map(({ name }) => name);
  const damages: Damage[] = [];
  const foundByTopic = new Map<string, number>();
  let oldestAtMs = Infinity;
  let formatVersion = 0;
  for (const segment of segments) {
    if (segment.name === tornTail?.segment) segment.size = tornTail.start;
    yield* scanner.scanAll(segment, ({ frames, damage }) => {
      if (damage) damages.push(damage);
      for (const frame of frames) {
        formatVersion = Math.max(formatVersion, frame.version);
        if (frame.kind !== FrameKind.batch || !state.needs(frame.batch)) continue;
        const { topic, recordCount, acceptedAtMs } = frame.batch;
        foundByTopic.set(topic, (foundByTopic.get(topic) ?? 0) + recordCount);
        oldestAtMs = Math.min(oldestAtMs, acceptedAtMs);
      }
    });
  }
  // A running producer may have removed or compacted a segment meanwhile, which is no damage.
  const sizes = new Map((yield* disk.list()).map(({ name, size }) => [name, size]));
  const changed = segments.filter(({ name, size }) => (sizes.get(name) ?? 0) < size).map(({ name }) => name);
  const missing = topics.map(({ name, records }) => Math.max(0, records - (foundByTopic.get(name) ?? 0)));
  const batches = topics.flatMap(({ partitions }) => partitions.flatMap((partition) => partition.batches));
  return {
    formatVersion: formatVersion || FORMAT_VERSION,
    clusterId,
    segments: segments.length,
    bytes: segments.reduce((sum, { size }) => sum + size, 0),
    records: topics.reduce((sum, { records }) => sum + records, 0),
    recordsInDoubt: batches.reduce(
      (sum, { sequence, recordCount }) => sum + (sequence < 0 ? 0 : recordCount),
      0,
    ),
    recordsMissing: changed.length > 0 ? 0 : missing.reduce((sum, records) => sum + records, 0),
    oldestAtMs: oldestAtMs === Infinity ? null : oldestAtMs,
    topics: topics.map(({ name, records, partitions }) => ({
      name,
      records,
      partitions: partitions
        .map(({ partition }) => partition)
        .filter((partition) => partition > NoPartition.staged)
        .sort((one, other) => one - other),
    })),
    tornTailBytes: tornTail ? tornTail.end - tornTail.start : 0,
    damage: damages
      .filter(({ segment }) => !changed.includes(segment))
      .map((damage) => ({
        segment: damage.segment,
        start: damage.start,
        bytes: damage.end - damage.start,
        keptIn: damageFiles.includes(damageFileOf(damage)) ? damageFileOf(damage) : null,
      })),
    damageFiles,
  };
}
