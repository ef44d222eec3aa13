import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

const handedOut = new Set();

/** Below the range that the system gives to outgoing connections, so none takes a restarting node's port. */
export async function freePort() {
  for (;;) {
    const port = randomInt(10_000, 32_000);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    if (await isFree(port)) return port;
  }
}

function isFree(port) {
  return new Promise((resolve, reject) => {
    const server = createServer().once('error', (error) =>
      error.code === 'EADDRINUSE' ? resolve(false) : reject(error),
    );
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}
