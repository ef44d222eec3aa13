import { promisify } from 'node:util';
import type { Credentials } from '@millrace/contract';
import { distrust } from '../problem';
import { type Exchange, LoginRefused } from './exchange';

const DIGEST_BYTES = { sha256: 32, sha512: 64 };
/** Fewer would make the password cheap to guess from our proof. */
const MIN_ITERATIONS = 4096;
/** Far above Kafka's own 16,384, and low enough that a bad peer cannot occupy a core for long. */
const MAX_ITERATIONS = 1_000_000;

/** Slow to load, so only a producer that logs in does. */
const loadCrypto = () => process.getBuiltinModule('node:crypto');

interface ScramLogin extends Credentials {
  hash: keyof typeof DIGEST_BYTES;
  authorizationIdentity?: string;
}

/** RFC 5802, as Kafka speaks it: no channel binding, and the password's UTF-8 with no SASLprep. */
export async function scram(
  exchange: Exchange,
  { hash, username, password, authorizationIdentity }: ScramLogin,
  clientNonce = loadCrypto().randomBytes(24).toString('hex'),
): Promise<void> {
  const { createHash, createHmac, pbkdf2, timingSafeEqual } = loadCrypto();
  const hmac = (key: Uint8Array, text: string) => createHmac(hash, key).update(text).digest();
  const header = `n,${authorizationIdentity ? `a=${escapeName(authorizationIdentity)}` : ''},`;
  const greeting = `n=${escapeName(username)},r=${clientNonce}`;

  const challenge = await exchange(header + greeting);
  const { nonce, salt, iterations } = readChallenge(challenge, clientNonce);

  const salted = await promisify(pbkdf2)(password, salt, iterations, DIGEST_BYTES[hash], hash);
  const answer = `c=${Buffer.from(header).toString('base64')},r=${nonce}`;
  const transcript = `${greeting},${challenge},${answer}`;
  const clientKey = hmac(salted, 'Client Key');
  const signature = hmac(createHash(hash).update(clientKey).digest(), transcript);
  const proof = Buffer.from(clientKey.map((byte, index) => byte ^ signature[index]));

  const verdict = readAttributes(await exchange(`${answer},p=${proof.toString('base64')}`));
  const claimed = Buffer.from(verdict.get('v') ?? '', 'base64');
  const expected = hmac(hmac(salted, 'Server Key'), transcript);
  if (claimed.length !== expected.length || !timingSafeEqual(claimed, expected)) {
    throw impostor('its SCRAM server signature is false, so it does not know the password');
  }
}

function readChallenge(challenge: string, clientNonce: string) {
  const attributes = readAttributes(challenge);
  const nonce = attributes.get('r') ?? '';
  const salt = Buffer.from(attributes.get('s') ?? '', 'base64');
  const iterations = Number(attributes.get('i'));
  if (salt.length === 0 || !Number.isInteger(iterations) || attributes.has('m')) {
    throw impostor('its SCRAM challenge is malformed');
  }
  if (!nonce.startsWith(clientNonce)) throw impostor('its SCRAM nonce does not continue ours');
  if (iterations < MIN_ITERATIONS || iterations > MAX_ITERATIONS) {
    throw distrust(
      `it asks for ${iterations} SCRAM iterations, and we allow ${MIN_ITERATIONS} to ${MAX_ITERATIONS}. ` +
        "Create the user's credential again with a number in that range.",
    );
  }
  return { nonce, salt, iterations };
}

/** Names are one letter, and values may hold `=` themselves. */
function readAttributes(message: string): Map<string, string> {
  const pairs = message.split(',').filter((pair) => pair[1] === '=');
  const attributes = new Map(pairs.map((pair) => [pair[0], pair.slice(2)]));
  const error = attributes.get('e');
  if (error !== undefined) throw new LoginRefused(error);
  return attributes;
}

const escapeName = (name: string) => name.replaceAll('=', '=3D').replaceAll(',', '=2C');

const impostor = (evidence: string) =>
  distrust(`${evidence}. It may be posing as the broker: check the address, and connect with TLS.`);
