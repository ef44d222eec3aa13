import { handOver } from '../../text/blocks';
import type { Reading } from '../reading';
import type { Context } from './context';
import { textAfter } from './file-text';
import type { LogFile } from './log-file';
import { wasCopiedAndTruncated } from './rotation-joins';
import type { TrackedFile } from './tracked-file';

/** The open file's reading, from its position. All that an earlier reading submitted must have been appended. */
export function readingOf({ plan, feeder }: Context, tracked: TrackedFile, file: LogFile): Reading {
  if (tracked.input) return tracked.input;
  const { position, name, index } = tracked;
  const shipped = position.appended;
  // An unfinished first line is held back for as long as its file may grow, and an earlier run's copy will not.
  tracked.isComplete ||= shipped.offset === 0 && position.movedTo !== null && wasCopiedAndTruncated(tracked);
  file.isFollowed = plan.follow && !tracked.isComplete;
  const reading: Reading = feeder.open(
    name,
    index,
    (onSampled) => handOver(textAfter(file, shipped, () => reading.memory, onSampled)),
    { file, position, commit: feeder.pipeline.commit },
  );
  tracked.input = reading;
  return reading;
}
