import type { Problem } from '../problem';

/** Sends one message of a SASL conversation and resolves to the broker's, or rejects with `LoginRefused`. */
export type Exchange = (message: string) => Promise<string>;

/** The broker did not accept the secret. The message is in the broker's words, and so may quote it. */
export class LoginRefused extends Error {
  constructor(
    brokerText: string,
    readonly kafka?: Problem['kafka'],
  ) {
    super(brokerText);
  }
}
