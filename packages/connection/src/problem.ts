/** Why a connection ends. The message goes after the broker's address, and gives cause and remedy. */
export class Problem extends Error {
  constructor(
    readonly code: 'CONNECTION_FAILED' | 'AUTHENTICATION_FAILED',
    /** Trying again cannot help. */
    readonly fatal: boolean,
    message: string,
    readonly kafka?: { kafkaError: string; kafkaCode: number },
  ) {
    super(message);
  }
}

/** May pass by itself: a restart, a network fault. */
export const passing = (message: string): Problem => new Problem('CONNECTION_FAILED', false, message);

/** The peer is not a broker that we can talk to with these options. */
export const mismatch = (message: string): Problem => new Problem('CONNECTION_FAILED', true, message);

/** One side does not accept the other's identity. */
export const distrust = (message: string, kafka?: Problem['kafka']): Problem =>
  new Problem('AUTHENTICATION_FAILED', true, message, kafka);

const MAX_QUOTED_CHARACTERS = 300;

/** Makes somebody else's text fit for a message: one short line, with no control characters. */
export function tame(text: string): string {
  const line = text.replace(/[\p{Cc}\p{Cf}\s]+/gu, ' ').trim();
  if (line.length > MAX_QUOTED_CHARACTERS) return `${line.slice(0, MAX_QUOTED_CHARACTERS)}...`;
  return line.replace(/\.$/, '');
}
