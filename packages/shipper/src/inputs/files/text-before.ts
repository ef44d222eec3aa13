import { LF } from '../../format/lines';
import { SAMPLE_BYTES } from '../../text/decode';
import type { FileIndex } from './file-index';
import { precedes } from './generation-order';
import type { LogFile } from './log-file';
import type { OpenFiles } from './open-files';
import type { TrackedFile } from './tracked-file';
import { wasCopiedAndTruncated } from './truncations';

/** Bounds the work for a log that has very many short generations. */
const MAX_EARLIER_FILES = 8;

/** The last of a log's text before a file's position, as far back as it is stored plainly. */
export function textBefore(
  openFiles: OpenFiles,
  files: FileIndex,
  tracked: TrackedFile,
  file: LogFile,
): Buffer {
  const { offset } = tracked.position.appended;
  const parts: Buffer[] = [];
  let wantedBytes = SAMPLE_BYTES;
  /** Returns whether to go further back. */
  const take = (source: LogFile | undefined, end = source?.size ?? 0): boolean => {
    if (!source?.isPlain) return false;
    const length = Math.min(end, wantedBytes);
    parts.unshift(Buffer.from(source.readAt(end - length, length)));
    wantedBytes -= length;
    return wantedBytes > 0;
  };
  let goesOn = offset === 0 || take(file, offset);
  for (let later = tracked, count = 0; goesOn && count < MAX_EARLIER_FILES; count++) {
    const earlier = generationBefore(later, files);
    if (!earlier) break;
    let opened: LogFile | undefined;
    try {
      // Only after a truncation does an unfinished last line go on in the next file.
      if (!wasCopiedAndTruncated(earlier, files)) parts.unshift(Buffer.of(LF));
      opened = earlier.file ? undefined : openFiles.openByName(earlier, file.encoding);
      goesOn = take(earlier.file ?? opened);
    } catch {
      // A rotated file that cannot be read is reported by itself, and must not hold up the next.
      break;
    } finally {
      opened?.close();
    }
    later = earlier;
  }
  return Buffer.concat(parts);
}

function generationBefore(tracked: TrackedFile, files: FileIndex): TrackedFile | undefined {
  let last: TrackedFile | undefined;
  for (const other of files.originalsOf(tracked))
    if (precedes(other, tracked) && (!last || precedes(last, other))) last = other;
  return last;
}
