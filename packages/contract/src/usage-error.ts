/** A command was called wrongly, and has done nothing. Ends in exit code 2. */
export class UsageError extends Error {}
