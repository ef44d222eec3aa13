/** Node.js prints a warning for a longer delay, and fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
