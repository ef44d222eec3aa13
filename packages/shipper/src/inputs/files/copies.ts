import { basename, dirname } from 'node:path';
import { advance } from '../../checkpoint/positions';
import { HEAD_BYTES, reachOf } from '../../checkpoint/progress';
import { size } from '../../figures';
import { InputError } from '../../text/blocks';
import { isUtf8Name } from '../../text/decode';
import type { Context } from './context';
import { type Comparison, compare } from './file-text';
import {
  type Found,
  followLink,
  identityOf,
  isMissing,
  type Listings,
  sameIdentity,
  sameVersion,
  statOf,
  versionOf,
} from './folder';
import type { LogFile } from './log-file';
import { continuesName, hasRotatedName, possibleCopies } from './rotated-names';
import type { Loss, TrackedFile } from './tracked-file';
import type { Tracker } from './tracker';
import { goneMessage } from './unclaimed-positions';

const AWAITED =
  'Its folder is empty or missing, as if a volume were not mounted. It goes on from that line if it comes back.';

/** A rotation can rename a candidate while it is being looked at. The search is then made again. */
class Moved extends Error {}

/** Finds the copy in which a lost file's text goes on, and says so when there is none. */
export class Copies {
  constructor(
    private readonly context: Context,
    private readonly tracker: Tracker,
  ) {}

  /** Resolves to false if the search must be made again with new listings. */
  async search(lost: TrackedFile, listings: Listings): Promise<boolean> {
    const { position, lastPath, loss } = lost;
    // With nothing to compare, any file would pass for a copy.
    if (!loss || lost.samples.length === 0) return true;
    const { files } = this.tracker;
    const known = files
      .copiesOf(lost)
      .filter(({ names }) => names.length > 0)
      .sort((a, b) => b.position.appended.offset - a.position.appended.offset)
      .flatMap(({ names: [path] }) => {
        const stats = statOf(path);
        return stats ? [{ path, stats }] : [];
      });
    const beside = possibleCopies(
      [position.path, lastPath, followLink(position.path)],
      BigInt(position.seenNs),
      listings,
    );
    try {
      await this.tryCandidates(lost, [
        ...known,
        ...beside.filter(({ path, stats }) => !files.withIdentity(stats, path)),
      ]);
      return true;
    } catch (error) {
      if (error instanceof Moved) return false;
      throw error;
    }
  }

  /** Resolves to whether the lost file's text now goes on in this one, or to `'moved'` if that cannot be told now. */
  async offer(lost: TrackedFile, path: string, file: LogFile): Promise<boolean | 'moved'> {
    const found = { path, stats: file.stats };
    try {
      await this.tryCandidates(lost, [found], () => compare(file, lost.samples, this.context.run));
    } catch (error) {
      if (error instanceof Moved) return 'moved';
      throw error;
    }
    return this.tracker.files.withIdentity(found.stats, path) === lost;
  }

  /** Forgets a lost file that has no copy, and says what that means for its lines. */
  giveUp(lost: TrackedFile): void {
    const { run, plan, feeder } = this.context;
    const { name, position, lastPath } = lost;
    const { cause, isFromBefore, unreadBytes, mayHaveGrown } = lost.loss as Loss;
    this.tracker.forget(lost);
    // A stopped input may have read a block that it never appended.
    const readOffset = Math.max(position.appended.offset, lost.leftover?.readOffset ?? 0);
    const unacknowledgedBytes = readOffset - position.acknowledged.offset;
    if (feeder.pipeline.hasStopped && unacknowledgedBytes > 0) {
      run.count(this.context.index, 'abandonedBytes', unacknowledgedBytes);
      run.warn(
        `${name} is gone while its input is stopped, with ${size(unacknowledgedBytes)} unacknowledged.`,
      );
    }
    if (position.copyOf !== null || lost.failure) return;
    run.count(this.context.index, 'abandonedBytes', unreadBytes);
    const unread = unreadBytes > 0 ? ` Its last ${size(unreadBytes)} were not shipped.` : '';
    if (isFromBefore) {
      const wasInPlace = lastPath === followLink(position.path);
      if (wasInPlace && statOf(position.path)) {
        run.warn(`${name} is not the file that the checkpoint knows, so it is read from its start.`);
      }
      // A file that is followed has a writer, who may have gone on while the shipper was not running.
      const wasLive =
        plan.follow &&
        basename(lastPath) === basename(followLink(position.path)) &&
        !hasRotatedName(lastPath);
      const awaited = this.context.unclaimed.all.has(position) ? ` ${AWAITED}` : '';
      if (!position.appended.finished || wasLive)
        run.warn(goneMessage(name, position.appended.lines) + awaited);
    } else if (cause === 'truncated') {
      run.warn(
        `${name} was truncated, and no copy of it was found.${unread} It is read again from its start.`,
      );
    } else if (cause === 'given up') {
      run.warn(`${name} was deleted, and is no longer held open because its disk is short of room.${unread}`);
    } else if (unreadBytes > 0) {
      run.warn(`${name} was deleted or moved away while it was not open.${unread}`);
    } else if (mayHaveGrown) {
      run.warn(goneMessage(name, position.appended.lines));
    }
  }

  /** The first that has all of the known text wins. Failing that, the longest that has some of it. */
  private async tryCandidates(
    lost: TrackedFile,
    candidates: Found[],
    compareWith = (candidate: Found) => this.compareAt(candidate, lost),
  ): Promise<void> {
    const { loss, samples } = lost;
    let best: (Found & Comparison) | undefined;
    for (const candidate of candidates) {
      const comparison = await compareWith(candidate);
      if (!comparison) continue;
      const { matchedBytes, end } = comparison;
      if (matchedBytes === reachOf(samples)) {
        best = { ...candidate, ...comparison };
        break;
      }
      // A copy is the shorter if lines were written after it. A first line alone is weak proof, because
      // every generation may begin with it, so it counts only for a truncation that this run has seen.
      const wasSeen = loss?.cause === 'truncated' && !loss.isFromBefore;
      const isProved =
        matchedBytes >= Math.min(HEAD_BYTES, end.offset) || wasSeen || this.isKnownCopy(candidate);
      if (matchedBytes > 0 && isProved && end.offset > (best?.end.offset ?? 0))
        best = { ...candidate, ...comparison };
    }
    if (best && loss && lost.loss === loss) this.takeOver(lost, best, loss);
  }

  private isKnownCopy({ path, stats }: Found): boolean {
    return this.tracker.files.withIdentity(stats, path) !== undefined;
  }

  private async compareAt({ path, stats }: Found, lost: TrackedFile): Promise<Comparison | undefined> {
    const { openFiles, input, run } = this.context;
    if (input.operands.isOwn(path)) return undefined;
    try {
      const file = openFiles.open(path, input.encoding);
      try {
        if (!sameIdentity(identityOf(file.stats), identityOf(stats))) throw new Moved();
        return await compare(file, lost.samples, run);
      } finally {
        file.close();
      }
    } catch (error) {
      if (isMissing(error)) throw new Moved();
      // A file that cannot be opened or decoded is no use as a copy.
      if (error instanceof InputError || (error as NodeJS.ErrnoException).syscall) return undefined;
      throw error;
    }
  }

  private takeOver(lost: TrackedFile, { path, stats, end }: Found & Comparison, loss: Loss): void {
    const { tracker } = this;
    const { feeder, run } = this.context;
    const { position, leftover } = lost;
    const other = tracker.files.withIdentity(stats, path);
    // Another text has taken the file while it was being compared.
    if (other && other.position.copyOf === null) throw new Moved();
    // The copy was still being written when it was compared.
    const now = statOf(path);
    if (!now || !sameVersion(versionOf(now), versionOf(stats))) throw new Moved();
    if (other) tracker.forget(other);
    const unreadEnd = lost.isCompressed || loss.unreadBytes === 0 ? 0 : lost.readBytes + loss.unreadBytes;
    const missedBytes = unreadEnd - Math.max(end.offset, lost.readBytes);
    if (missedBytes > 0 && isUtf8Name(this.context.input.encoding ?? 'utf-8') && loss.cause === 'truncated') {
      run.count(this.context.index, 'abandonedBytes', missedBytes);
      run.warn(
        `${lost.name} was written to between its copy and its truncation. Those ${size(missedBytes)} are lost.`,
      );
    }
    if (leftover && leftover.readOffset <= end.offset) lost.leftover = undefined;
    if (end.offset <= position.appended.offset)
      feeder.pipeline.commit(advance(position, { ...end, lines: position.appended.lines }));
    tracker.moveTo(
      lost,
      { path, stats },
      end.samples.filter(([start]) => start < HEAD_BYTES),
    );
  }

  /** Warns of generations that came and went while the shipper was not running, under names that match nothing. */
  warnOfUnmatched(listings: Listings): void {
    const { covers, input, run } = this.context;
    const { files } = this.tracker;
    const newest = new Map<string, TrackedFile>();
    for (const tracked of files.all) newest.set(tracked.position.path, tracked);
    for (const [path, { names, seen, name, position }] of newest) {
      if (names.includes(path)) continue;
      const real = followLink(path);
      const sinceNs = BigInt(seen?.modifiedNs ?? position.seenNs);
      for (const found of listings.files(dirname(real), (other) => continuesName(other, basename(real)))) {
        const { path: other, stats } = found;
        if (stats.size === 0n || stats.mtimeNs < sinceNs || !hasRotatedName(other)) continue;
        if (covers(other) || input.operands.isExcluded(other) || this.isKnownCopy(found)) continue;
        run.warn(
          `${input.operands.nameOf(other)} seems to have been rotated from ${name} while the shipper was not running. ` +
            `No input matches it, so its lines were not shipped. Name the rotated files too, as in '${name}*'.`,
        );
      }
    }
  }
}
