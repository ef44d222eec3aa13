import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { UsageError } from '../command';
import type { Property } from './property';

// Java's files have backslash escapes and continued lines. In kcat's a backslash is itself, as in a
// password or a Windows path. The dialect follows from the property's name, or else from its file's other names.
const ONLY_KCAT =
  /^(metadata\.broker\.list|sasl\.(username|password|mechanisms)|ssl\.(ca|certificate|key|crl)\.(location|pem))\b/i;
const ONLY_JAVA = /^(sasl\.jaas\.config|ssl\.truststore\.|ssl\.keystore\.(key|certificate|type))/i;

/** Strict, because a name is shown in messages, and a stray line of a key or a password must not be. */
const NAME = /[a-z][\w-]*(?:\.[\w-]+)+|[a-z_-]{1,30}/.source;
const ASSIGNMENT = new RegExp(`^(${NAME})\\s*[=:]\\s*(.*)$`, 'is');
/** Java also separates by spaces alone. */
const SPACED_ASSIGNMENT = /^([a-z]+(?:\.[a-z]+)+|acks)\s+(.*)$/s;

const ESCAPES: Record<string, string> = { t: '\t', n: '\n', r: '\r', f: '\f' };

/** The argument of `-X`. The shell has dealt with quotes and escapes. */
export function parseArgument(argument: string): Property {
  const [, name, value] = ASSIGNMENT.exec(argument.trim()) ?? [];
  if (name === undefined) throw new UsageError('-X takes PROPERTY=VALUE, such as -X linger.ms=20.');
  return { name: name.toLowerCase(), value, origin: '-X' };
}

export function readPropertyFile(path: string): Property[] {
  const lines = decodeText(readWhole(path, '-F')).split(/\r\n|\r|\n/);
  const isKcatFile = lines.some((line) => ONLY_KCAT.test(line.trim()));
  const properties: Property[] = [];
  for (let index = 0; index < lines.length; index++) {
    const origin = `${path}, line ${index + 1}`;
    let line = lines[index].trim();
    if (line === '' || /^[#!]/.test(line)) continue;
    const isJava = ONLY_JAVA.test(line) || !isKcatFile;
    while (isJava && isContinued(line)) line = line.slice(0, -1) + (lines[++index] ?? '').trim();
    const [, name, value] = ASSIGNMENT.exec(line) ?? SPACED_ASSIGNMENT.exec(line) ?? [];
    if (name === undefined) {
      throw new UsageError(
        `${origin}: expected PROPERTY=VALUE. Start a comment with #, and end a line that continues with \\.`,
      );
    }
    properties.push({ name: name.toLowerCase(), value: isJava ? unescapeJava(value) : value, origin });
  }
  return properties;
}

const isContinued = (line: string) => (line.length - line.replace(/\\+$/, '').length) % 2 === 1;

export function unescapeJava(text: string): string {
  return text.replace(/\\(?:u([0-9a-fA-F]{4})|(.))/gs, (_, hex: string | undefined, character: string) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPES[character] ?? character),
  );
}

/** `subject` begins the message if the file cannot be read. */
export function readWhole(path: string, subject: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // A key pasted where its path belongs must not be shown.
    const shown = path.includes('-----BEGIN') ? 'PEM text as a path' : `"${path}"`;
    const hint = code === 'ENOENT' ? ' A relative path starts at the working directory.' : '';
    throw new UsageError(`${subject}: cannot read ${shown} (${code}).${hint}`);
  }
}

/** UTF-8, UTF-16 as PowerShell writes it, or Java's traditional Latin-1. */
export function decodeText(bytes: Buffer): string {
  const start = bytes.toString('hex', 0, 2);
  if (start === 'fffe' || /^(?!00)..00$/.test(start)) return new TextDecoder('utf-16le').decode(bytes);
  if (start === 'feff' || /^00(?!00)/.test(start)) return new TextDecoder('utf-16be').decode(bytes);
  return isUtf8(bytes) ? new TextDecoder().decode(bytes) : bytes.toString('latin1');
}
