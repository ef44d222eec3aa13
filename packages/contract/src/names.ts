import { refusal } from './errors';
import type { AddressMap, BrokerAddress } from './options';

const DEFAULT_PORT = 9092;
const ADDRESS =
  /^(?:[A-Za-z][\w+-]*:\/\/)?(?:\[(?<bracketed>[\da-fA-F:.%\w]+)\]|(?<name>[\w.-]+))(?::(?<port>\d+))?\/?$/;
const BARE_IPV6 = /^[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*$/;
const TOPIC_NAME = /^[A-Za-z0-9._-]{1,249}$/;

/** For a failure to reach an address that the cluster gave. */
export const ADVERTISED_ADDRESS_REMEDY =
  'Records go to the advertised address, not to the one you gave. If it is wrong from this machine, ' +
  "as a container's own name or port is, change the broker's advertised.listeners, or map it with addresses.";

export function formatAddress({ host, port }: BrokerAddress): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** The same for every way of writing one host and port. */
export const addressKey = (address: BrokerAddress): string => formatAddress(address).toLowerCase();

function parseAddress(option: string, text: string): BrokerAddress {
  if (BARE_IPV6.test(text)) return { host: text, port: DEFAULT_PORT };
  const parts = ADDRESS.exec(text)?.groups;
  const port = Number(parts?.port ?? DEFAULT_PORT);
  if (parts && port >= 1 && port <= 65535) return { host: parts.bracketed ?? parts.name, port };
  // A URL with a login, or a connection string, holds a secret.
  const shown = /[@=]/.test(text) ? 'Text with an @ or =' : JSON.stringify(text);
  throw refusal(
    'INVALID_OPTION',
    `${option}: ${shown} is not a broker's address. Write host:port, such as localhost:9092 or [::1]:9092.`,
  );
}

export function parseBrokers(brokers: unknown): BrokerAddress[] {
  const given = [brokers].flat();
  const texts = given.every((entry) => typeof entry === 'string')
    ? given.flatMap((entry) => entry.split(','))
    : [];
  const addresses = texts.map((text) => text.trim()).filter((text) => text !== '');
  if (addresses.length > 0) return addresses.map((text) => parseAddress('brokers', text));
  throw refusal(
    'INVALID_OPTION',
    "brokers must name at least one broker, as 'host:9092,other:9092' or an array of such strings.",
  );
}

export function parseAddresses(addresses: unknown = {}): AddressMap {
  const isPlain = Object.prototype.toString.call(addresses) === '[object Object]';
  const pairs = isPlain ? Object.entries(addresses as object) : [];
  if (!isPlain || pairs.some(([, to]) => typeof to !== 'string')) {
    throw refusal(
      'INVALID_OPTION',
      "addresses must be an object of strings, such as { 'kafka:9092': 'localhost:19092' }.",
    );
  }
  const parse = (text: string) => parseAddress('addresses', text.trim());
  return Object.fromEntries(pairs.map(([from, to]) => [addressKey(parse(from)), parse(to)]));
}

export function checkTopicName(name: unknown): asserts name is string {
  if (typeof name === 'string' && TOPIC_NAME.test(name) && name !== '.' && name !== '..') return;
  const shown =
    typeof name === 'string' ? JSON.stringify(name.slice(0, 260)) : `A value of type ${typeof name}`;
  throw refusal(
    'INVALID_TOPIC',
    `${shown} is not a topic name. Use 1 to 249 of a-z, A-Z, 0-9, ".", "_" and "-", and not just "." or "..".`,
  );
}
