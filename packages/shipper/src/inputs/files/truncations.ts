// What times of birth and change tell of a log that is copied and truncated. They hold after a restart too.
import { SampleCheck } from '../../checkpoint/progress';
import type { FileIndex } from './file-index';
import { identityOf, statOf } from './folder';
import { hasRotatedName, livePathOf } from './rotated-names';
import type { TrackedFile } from './tracked-file';

/**
 * Whether the file was made by copying the log's live file, which was then truncated. Its writer has noticed nothing,
 * and will finish a half-written line.
 */
export function wasCopiedAndTruncated(tracked: TrackedFile, files: FileIndex): boolean {
  const stats = statOf(tracked.log);
  const live = stats && identityOf(stats);
  if (!live?.bornNs) return false;
  const liveBornNs = BigInt(live.bornNs);
  const isLive = ({ position }: TrackedFile) => position.identity?.inode === live.inode;
  const isYounger = ({ position }: TrackedFile) => liveBornNs <= BigInt(position.identity?.bornNs ?? -1);
  const wasInLive = (other: TrackedFile) =>
    other.position.path === tracked.log && isYounger(other) && liveBornNs <= BigInt(other.position.seenNs);
  if (isLive(tracked) || !isYounger(tracked)) return false;
  if (tracked.position.path === tracked.log) return wasInLive(tracked);
  // This generation came and went unseen, so the others must show how the log is rotated.
  const generations = files.generationsOf(tracked);
  const copies = generations.filter((other) => isYounger(other) && other.samples.length > 0);
  return generations.some(
    (other) => wasInLive(other) && (!isLive(other) || copies.some((copy) => hasLostTextTo(other, copy))),
  );
}

/** Whether the live file was known before the copy, and so has not been renamed, yet does not begin with its text. */
function hasLostTextTo({ index, position, file }: TrackedFile, copy: TrackedFile): boolean {
  if (index >= copy.index || position.appended.offset > 0) return false;
  return !file || new SampleCheck(copy.samples).push(0, file.head).matchedBytes === 0;
}

/**
 * The time by which a newly found file is put in order. A compressor may have given it a time of its own, but it is
 * older than unread text that is in the live file, or that was copied from there after this file was written.
 */
export function seenNsOf(path: string, modifiedNs: bigint, files: FileIndex): string {
  const log = livePathOf(path);
  const later = (hasRotatedName(path) ? files.relativesOf(path) : []).find((other) => {
    const { appended, preview, seenNs } = other.position;
    if (other.position.path !== log || appended.offset > 0 || preview.length === 0) return false;
    if (BigInt(seenNs) >= modifiedNs) return false;
    if (other.names.includes(log)) return true;
    return BigInt(other.seen?.modifiedNs ?? 0) > modifiedNs && wasCopiedAndTruncated(other, files);
  });
  return later?.position.seenNs ?? String(modifiedNs);
}
