/** What a request came to. It is plain data, because an error that crosses threads loses its `code`. */
export type Result = { accepted: number } | Failure;

export interface Failure {
  code: string;
  message: string;
  /** Whether any event of the request may reach Kafka. */
  written: 'no' | 'maybe';
  /** This many events from the start are safe, so a client may send only the rest again. */
  accepted: number;
}

/** A request that is turned away before any of it has gone to the producer. */
export class Refusal extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

interface Thrown extends Error {
  code?: string;
  written?: Failure['written'];
  failures?: { error: Thrown }[];
}

/** Says that nothing was written only when that is certain. */
export function failureOf(thrown: unknown, accepted = 0): Failure {
  const error = thrown as Thrown;
  const { code = 'INTERNAL', message } = error.failures?.[0].error ?? error;
  const isUnwritten = accepted === 0 && (error instanceof Refusal || error.written === 'no');
  return { code, message, written: isUnwritten ? 'no' : 'maybe', accepted };
}
