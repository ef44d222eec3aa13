import { connect } from 'node:net';

const CONNECTIONS = 32;
const REQUEST = Buffer.from('POST / HTTP/1.1\r\nhost: bench\r\ncontent-length: 0\r\n\r\n');

/**
 * Keeps one request open on each connection until the time is up. The load shares the cores with the
 * server, so it parses nothing: a reply has no body, and arrives as one read.
 */
export async function postUntil(port: number, ms: number): Promise<void> {
  const endMs = performance.now() + ms;
  const connection = (): Promise<unknown> =>
    new Promise((resolve, reject) => {
      const socket = connect({ host: '127.0.0.1', port, noDelay: true });
      socket.on('error', reject).on('close', resolve).write(REQUEST);
      socket.on('data', () => (performance.now() < endMs ? socket.write(REQUEST) : socket.end()));
    });
  await Promise.all(Array.from({ length: CONNECTIONS }, connection));
  await fetch(`http://127.0.0.1:${port}/end`);
}
