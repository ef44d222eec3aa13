/**
 * A fault of one line, which `--on-error skip` may pass over. Any other error is a fault of the shipper, and
 * ends the run. The message completes "FILE:LINE: ".
 */
export class LineError extends Error {}

/** Stands for a line that is left out when its chunk is sent again. */
export const BAD_BEFORE = 'it was bad before.';

/** The cause of a bad line. Throws any other error on. */
export function causeOf(error: unknown): string {
  if (error instanceof LineError) return error.message;
  throw error;
}
