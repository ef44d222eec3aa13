import type { PasswordSecret, ProvidedSecret, SaslConfig, TokenSecret } from '@millrace/contract';
import { type Exchange, LoginRefused } from './exchange';
import { scram } from './scram';

export type Login = Omit<SaslConfig, 'secret'>;

/** Runs one mechanism's conversation. Resolves once the broker has accepted the secret. */
export async function converse(exchange: Exchange, login: Login, secret: ProvidedSecret): Promise<void> {
  if (secret.kind === 'token') return oauthBearer(exchange, secret);
  if (login.mechanism === 'plain') return plain(exchange, secret, login.authorizationIdentity);
  const hash = login.mechanism === 'scram-sha-256' ? 'sha256' : 'sha512';
  return scram(exchange, { ...secret, hash, authorizationIdentity: login.authorizationIdentity });
}

/** RFC 4616. */
async function plain(exchange: Exchange, { username, password }: PasswordSecret, actAs = ''): Promise<void> {
  await exchange(`${actAs}\0${username}\0${password}`);
}

/** RFC 7628. */
async function oauthBearer(exchange: Exchange, { value, extensions }: TokenSecret): Promise<void> {
  const pairs = [['auth', `Bearer ${value}`], ...Object.entries(extensions)];
  const complaint = await exchange(`n,,\x01${pairs.map(([key, text]) => `${key}=${text}\x01`).join('')}\x01`);
  if (complaint === '') return;
  // Any reply is a refusal, even with no error code. Acknowledging it draws the real error.
  await exchange('\x01');
  throw new LoginRefused(complaint);
}
