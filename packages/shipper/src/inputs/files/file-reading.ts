import { LF } from '../../format/lines';
import { handOver, PAUSE } from '../../text/blocks';
import { SAMPLE_BYTES } from '../../text/decode';
import type { Reading } from '../reading';
import type { Context } from './context';
import type { FileIndex } from './file-index';
import { textAfter } from './file-text';
import { precedes } from './generation-order';
import type { LogFile } from './log-file';
import type { TrackedFile } from './tracked-file';
import { wasCopiedAndTruncated } from './truncations';

/** The open file's reading, from its position. All that an earlier reading submitted must have been appended. */
export function readingOf(context: Context, files: FileIndex, tracked: TrackedFile, file: LogFile): Reading {
  if (tracked.input) return tracked.input;
  const { plan, feeder } = context;
  const { position, name, index } = tracked;
  const shipped = position.appended;
  // An unfinished first line is held back for as long as its file may grow, and a copy will not.
  const isPiece = shipped.offset === 0 && file.size > 0 && !file.head.includes(LF);
  const mayBeCopy = position.movedTo !== null || (tracked.wasFoundRotated && !file.isCompressed);
  tracked.isComplete ||= plan.follow && isPiece && mayBeCopy && wasCopiedAndTruncated(tracked, files);
  file.isFollowed = plan.follow && !tracked.isComplete;
  const reading: Reading = feeder.open(
    name,
    index,
    (onSampled) => handOver(textAfter(file, shipped, () => reading.memory, onSampled)),
    { file, position, commit: feeder.pipeline.commit },
  );
  if (feeder.pipeline.recipe.rules) reading.chunker.resume?.(textBefore(context, files, tracked, file));
  tracked.input = reading;
  return reading;
}

function lastTextOf(file: LogFile | undefined, end = file?.size ?? 0): Buffer {
  const start = Math.max(0, end - SAMPLE_BYTES);
  return file?.isPlain ? file.readAt(start, end - start) : PAUSE;
}

/** Some of the log's text before the position, if it is stored plainly. It is valid until the next call on any file. */
function textBefore({ openFiles }: Context, files: FileIndex, tracked: TrackedFile, file: LogFile): Buffer {
  const { offset } = tracked.position.appended;
  if (offset > 0) return lastTextOf(file, offset);
  let last: TrackedFile | undefined;
  for (const other of files.generationsOf(tracked))
    if (other.log === tracked.log && precedes(other, tracked) && (!last || precedes(last, other)))
      last = other;
  if (!last || last.file) return lastTextOf(last?.file);
  let opened: LogFile | undefined;
  try {
    opened = openFiles.openByName(last, file.encoding);
    return lastTextOf(opened);
  } catch {
    // A rotated file that cannot be read is reported by itself, and must not hold up the next.
    return PAUSE;
  } finally {
    opened?.close();
  }
}
