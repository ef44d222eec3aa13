import { FrameKind } from './frame';
import type { PartitionProgress } from './progress';
import type { Damage, Scanner } from './scanner';
import type { Segment } from './segment';
import { SpoolState } from './state';
import type { Task } from './task';

export interface Recovery {
  state: SpoolState;
  /** The base offset of the segment whose snapshot was used, or 0. */
  snapshotOffset: number;
  damages: Damage[];
  /** The invalid bytes at the end of the last segment, as a crash in the middle of a write leaves them. */
  tornTail: Damage | null;
  /** The partitions whose latest progress may have been in damaged frames. */
  doubtful: Set<PartitionProgress>;
  /** Damage has taken the snapshots, so any record may have been delivered already. */
  hasLostProgress: boolean;
}

/** The last two snapshots are kept, and so is all that follows them, unless the disk has been nearly full. */
const KEPT_SNAPSHOTS = 2;

/** Replays the frames from the latest snapshot on, so its time does not grow with the backlog. It writes nothing. */
export function* recover(scanner: Scanner, segments: Segment[]): Task<Recovery> {
  for (let first = segments.length - 1; first > 0; first--) {
    const recovery =
      (yield* hasSnapshot(scanner, segments[first])) && (yield* replay(scanner, segments.slice(first)));
    if (recovery && recovery.snapshotOffset > 0) return recovery;
  }
  return yield* replay(scanner, segments);
}

function* replay(scanner: Scanner, replayed: Segment[]): Task<Recovery> {
  const state = new SpoolState();
  const damages: Damage[] = [];
  const doubtful = new Set<PartitionProgress>();
  /** Each segment skips one offset. A wider gap may be a segment that was removed, with the progress in it. */
  const afterGaps = new Set<Segment>();
  let hasSeenSnapshot = false;
  /** Damage is known not to be a torn tail once a valid frame or another segment follows it. */
  let unconfirmed: Damage[] = [];
  const confirmDamage = (): void => {
    // Progress is written twice, so the loss of one frame loses none of it.
    if (unconfirmed.length > 1 || unconfirmed.some(({ isOneFrame }) => !isOneFrame))
      for (const { partitions } of state.snapshot().topics) for (const each of partitions) doubtful.add(each);
    damages.push(...unconfirmed);
    unconfirmed = [];
  };
  for (const segment of replayed) {
    confirmDamage();
    if (hasSeenSnapshot && segment.baseOffset > state.endOffset + 1) afterGaps.add(segment);
    state.endOffset = Math.max(state.endOffset, segment.baseOffset);
    yield* scanner.scanAll(segment, ({ frames, damage }) => {
      if (damage) unconfirmed.push(damage);
      else confirmDamage();
      for (const frame of frames) {
        if (frame.kind === FrameKind.progress) state.update(frame.progress);
        else if (frame.kind !== FrameKind.batch) state.replace(frame.progress);
        else if (frame.batch.offset >= state.endOffset) state.addBatch(frame.batch);
        hasSeenSnapshot ||= frame.kind === FrameKind.snapshot;
      }
    });
  }
  const tornTail =
    unconfirmed.length > 0 ? { ...unconfirmed[0], end: (replayed.at(-1) as Segment).size } : null;
  const written = replayed.filter(
    ({ name, size }) => (tornTail?.segment === name ? tornTail.start : size) > 0,
  );
  return {
    state,
    snapshotOffset: hasSeenSnapshot ? replayed[0].baseOffset : 0,
    damages,
    tornTail,
    doubtful,
    hasLostProgress:
      !hasSeenSnapshot || written.length > KEPT_SNAPSHOTS || written.some((each) => afterGaps.has(each)),
  };
}

function* hasSnapshot(scanner: Scanner, segment: Segment): Task<boolean> {
  if (segment.size === 0) return false;
  const { frames } = yield* scanner.scan(segment, 0, segment.size);
  return frames[0]?.kind === FrameKind.snapshot;
}
