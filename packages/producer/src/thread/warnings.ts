let isExiting = false;

/** During an exit, nothing that waits for the event loop would be printed. */
export function noteExit(isUnderWay: boolean): void {
  isExiting = isUnderWay;
}

export function warn(code: string, message: string): void {
  if (!isExiting) {
    process.emitWarning(message, { type: 'MillraceWarning', code });
    return;
  }
  try {
    // An import of this module would load Node's streams and promises for files at every start.
    process.getBuiltinModule('node:fs').writeSync(2, `millrace: ${message}\n`);
  } catch {
    // Standard error is closed, and there is nowhere else to say it.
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
