import { createHmac } from 'node:crypto';

const pseudonym = (text: string): string => createHmac('sha256', 'bench').update(text).digest('base64url');

/** Parses a line into JSON, replaces addresses with pseudonyms, and signs the result. */
export default function transform(line: string): { key: string; value: string } {
  const masked = line
    .replace(/[\p{L}\d.]+@[a-z.]+/gu, pseudonym)
    .replace(/\b\d{1,3}(\.\d{1,3}){3}\b/g, pseudonym);
  const [, time, level, service = 'unknown', text = masked] = /^(\S+) (\w+) (\w+) (.*)/.exec(masked) ?? [];
  const pairs = [...text.matchAll(/(\w+)=("[^"]*"|\S+)/g)].map(([, name, value]) => [name, value]);
  const event = { ms: Date.parse(time), level, service, text, fields: Object.fromEntries(pairs) };
  return { key: service, value: JSON.stringify({ ...event, signature: pseudonym(JSON.stringify(event)) }) };
}
