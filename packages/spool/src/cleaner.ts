import { byteLengthOf } from '@millrace/protocol';
import type { DamageKeeper } from './damage';
import type { Disk } from './disk';
import { FrameKind } from './frame';
import type { Damage, Scanner } from './scanner';
import { Segment } from './segment';
import type { SpoolState } from './state';
import type { Task } from './task';

const DRAFT = 'compacting.draft';
/** A segment is written again only if at most this share of it is needed. */
const CANDIDATE_SHARE = 1 / 2;
/** A compacted segment below this share of the usual size takes in the next one, so that files stay few. */
const SMALL_SHARE = 1 / 16;

interface Parts {
  disk: Disk;
  scanner: Scanner;
  damage: DamageKeeper;
  state: SpoolState;
  /** The cleaner removes and replaces entries, but never the last. */
  segments: Segment[];
  segmentBytes: number;
}

interface LiveFrames {
  frames: Buffer[];
  records: number;
}

/**
 * Frees the space of records that have their outcomes. Old segments are removed whole. One stalled partition
 * can have a few records in every segment, so when space is short those are compacted.
 */
export class Cleaner {
  #mayHaveDraft = true;
  /** A segment whose rewrite has failed, as on a full disk, waits until all others have had their turn. */
  #deferred = new WeakSet<Segment>();

  constructor(private readonly parts: Parts) {}

  /** Removes the segments below `keptOffset` that nothing needs. */
  *removeFinished(keptOffset: number): Task<void> {
    const { disk, state, segments } = this.parts;
    if (this.#mayHaveDraft) yield* disk.remove(DRAFT);
    this.#mayHaveDraft = false;
    const neededOffset = Math.min(keptOffset, state.firstOffset);
    while (segments.length > 1 && segments[1].baseOffset <= neededOffset) yield* this.#remove(segments[0]);
  }

  /**
   * Compacts one segment below `keptOffset`, and returns false if none is worth a look. What the segments of an
   * earlier run hold is unknown, so they are read only `ifUnknown`.
   */
  *compactOne(keptOffset: number, ifUnknown: boolean): Task<boolean> {
    const { disk, segments, segmentBytes } = this.parts;
    const shares = segments.map((each) =>
      each.baseOffset < keptOffset && !this.#deferred.has(each)
        ? (each.liveShare ?? (ifUnknown ? CANDIDATE_SHARE : 1))
        : 1,
    );
    const leastShare = shares.reduce((least, share) => Math.min(least, share), 1);
    if (leastShare > CANDIDATE_SHARE) {
      this.#deferred = new WeakSet();
      return false;
    }
    // Progress fills the newest segments, and removing one of those needs no space.
    const at = shares.lastIndexOf(leastShare);
    const segment = segments[at];
    const live = yield* this.#liveFramesOf(segment, segments[at + 1].baseOffset);
    if (byteLengthOf(live.frames) > CANDIDATE_SHARE * segment.size) return true;
    const isSmall = (each?: Segment): boolean => each !== undefined && each.size < SMALL_SHARE * segmentBytes;
    this.#deferred.add(segment);
    if (live.records === 0) yield* this.#remove(segment);
    else if (!isSmall(segments[at - 1])) yield* this.#replace(segment, live);
    else {
      const before = yield* this.#liveFramesOf(segments[at - 1], segment.baseOffset);
      const frames = [...before.frames, ...live.frames];
      // Until this segment is gone, readers skip the copies of its frames in the one before.
      yield* this.#replace(segments[at - 1], { frames, records: before.records + live.records });
      yield* disk.syncDirectory();
      yield* this.#remove(segment);
    }
    return true;
  }

  *#liveFramesOf(segment: Segment, endOffset: number): Task<LiveFrames> {
    const { scanner, damage, state } = this.parts;
    const live: LiveFrames = { frames: [], records: 0 };
    const damages: Damage[] = [];
    segment.settledRecords = 0;
    yield* scanner.scanAll(segment, (scan) => {
      if (scan.damage) damages.push(scan.damage);
      for (const frame of scan.frames) {
        if (frame.kind !== FrameKind.batch || frame.batch.offset >= endOffset || !state.needs(frame.batch))
          continue;
        live.frames.push(Buffer.from(frame.bytes));
        live.records += frame.batch.recordCount;
      }
    });
    segment.records = live.records;
    segment.batchBytes = byteLengthOf(live.frames);
    for (const each of damages) yield* damage.keep(each);
    return live;
  }

  *#replace(segment: Segment, { frames, records }: LiveFrames): Task<void> {
    const { disk, segments } = this.parts;
    this.#mayHaveDraft = true;
    yield* disk.writeFile(DRAFT, frames);
    yield* disk.rename(DRAFT, segment.name);
    this.#mayHaveDraft = false;
    const compacted = new Segment(segment.baseOffset, byteLengthOf(frames));
    compacted.records = records;
    compacted.batchBytes = compacted.size;
    compacted.settledRecords = segment.settledRecords + segment.settlingRecords;
    segments[segments.indexOf(segment)] = compacted;
  }

  *#remove(segment: Segment): Task<void> {
    const { disk, segments } = this.parts;
    yield* disk.remove(segment.name);
    segments.splice(segments.indexOf(segment), 1);
  }
}
