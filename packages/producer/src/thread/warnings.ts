import { sleepSync } from '@millrace/shared-memory';

/** An exit waits this long in all for the reader of a full pipe. */
const PATIENCE_MS = 5000;
const RETRY_MS = 5;

let isExiting = false;
let giveUpAtMs: number | undefined;

/** During an exit, nothing that waits for the event loop would be printed. */
export function noteExit(isUnderWay: boolean): void {
  isExiting = isUnderWay;
}

export function warn(code: string, message: string): void {
  if (!isExiting) {
    process.emitWarning(message, { type: 'MillraceWarning', code });
    return;
  }
  // An import of this module would load Node's streams and promises for files at every start.
  const { writeSync } = process.getBuiltinModule('node:fs');
  for (let rest = Buffer.from(`millrace: ${message}\n`); rest.length > 0; ) {
    try {
      rest = rest.subarray(writeSync(2, rest));
    } catch (error) {
      // With any other error standard error is closed, and there is nowhere else to say it.
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') return;
      giveUpAtMs ??= performance.now() + PATIENCE_MS;
      if (performance.now() >= giveUpAtMs) return;
      sleepSync(RETRY_MS);
    }
  }
}

/** An error from a user's callback is uncaught as usual, but only once the other callbacks have had their turn. */
export function throwLater(error: unknown): void {
  if (isExiting) warn('CALLBACK_FAILED', `A callback threw during exit: ${error}`);
  else
    process.nextTick(() => {
      throw error;
    });
}
