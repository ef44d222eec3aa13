// The code of a whole turn does not fit the processor's caches. Turns that run side by side take each step together,
// and so find its code there.
import type { TrackedFile } from './tracked-file';

/** More text than this pays for a turn of its own. */
const FEW_LINES_BYTES = 16 * 1024;

/** A file that is not known to be behind is polled, and may have any amount. */
const hasFewLines = ({ isBehind, unreadBytes }: TrackedFile) => isBehind && unreadBytes <= FEW_LINES_BYTES;

/** Two generations of a log are never in one group, since the turn of one can act on the other. */
const fits = (tracked: TrackedFile, group: TrackedFile[]) =>
  hasFewLines(tracked) && hasFewLines(group[0]) && group.every(({ log }) => log !== tracked.log);

/** The files in their order, in groups whose turns may run side by side. */
export function* groupsOf(files: TrackedFile[], most: number): Generator<TrackedFile[]> {
  for (let at = 0; at < files.length; ) {
    const group = [files[at++]];
    while (at < files.length && group.length < most && fits(files[at], group)) group.push(files[at++]);
    yield group;
  }
}
