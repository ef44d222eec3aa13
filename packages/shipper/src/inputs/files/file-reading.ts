import { LF } from '../../format/lines';
import { handOver } from '../../text/blocks';
import type { Reading } from '../reading';
import type { Context } from './context';
import type { FileIndex } from './file-index';
import { textAfter } from './file-text';
import type { LogFile } from './log-file';
import { textBefore } from './text-before';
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
  if (feeder.pipeline.recipe.rules)
    reading.chunker.resume?.(textBefore(context.openFiles, files, tracked, file));
  tracked.input = reading;
  return reading;
}
