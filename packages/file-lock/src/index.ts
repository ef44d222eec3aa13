import { once } from 'node:events';
import { closeSync, openSync, readdirSync, rmSync } from 'node:fs';
import { connect, createServer, type Server } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { isMainThread } from 'node:worker_threads';

/** Slow to load, so only a run that takes a lock does. */
const loadCrypto = () => process.getBuiltinModule('node:crypto');

const digest = (text: string) => loadCrypto().createHash('sha256').update(text).digest('hex').slice(0, 12);

const prefixOf = (path: string) => `.millrace-lock-${digest(basename(path))}-`;
const pipeOf = (path: string) => `\\\\.\\pipe\\millrace-lock-${digest(path.toLowerCase())}`;

/** A holder that is busy or paused keeps its lock, but cannot say who it is. */
const ANSWER_WITHIN_MS = 500;

/**
 * Resolves to a function that releases the lock, or to undefined if another process has it.
 *
 * The lock is a socket that its holder listens on. The system closes it when the holder dies, so a lock
 * is never left behind and never times out, and containers that share the folder see each other.
 */
export async function lock(path: string): Promise<(() => void) | undefined> {
  const server = createServer((socket) => {
    socket
      .on('error', () => {})
      .end(`process ${process.pid} on ${process.getBuiltinModule('node:os').hostname()}`, () =>
        socket.destroy(),
      );
  }).unref();
  if (process.platform === 'win32') return lockWithPipe(server, path);

  const folder = dirname(path);
  const prefix = prefixOf(path);
  const own = prefix + loadCrypto().randomBytes(6).toString('hex');
  const release = () => {
    server.close();
    rmSync(join(folder, own), { force: true });
  };
  // Each contender listens before it looks for others. So of two, at least one sees the other.
  await once(
    inFolder(folder, (within) => server.listen(within + own)),
    'listening',
  );
  for (const name of readdirSync(folder)) {
    if (!name.startsWith(prefix) || name === own) continue;
    if (await isHeld(folder, name)) {
      release();
      return undefined;
    }
    rmSync(join(folder, name), { force: true });
  }
  return release;
}

/** Describes the process that has the lock, for a message. */
export async function holderOf(path: string): Promise<string> {
  const folder = dirname(path);
  const sockets =
    process.platform === 'win32'
      ? [connect(pipeOf(path))]
      : readdirSync(folder)
          .filter((name) => name.startsWith(prefixOf(path)))
          .map((name) => inFolder(folder, (within) => connect({ path: within + name })));
  const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
  const answers = sockets.map(
    async (socket) =>
      (
        await once(
          socket.on('error', () => {}),
          'data',
          { signal },
        )
      )[0],
  );
  const holder = await Promise.any(answers).then(String, () => 'another process');
  for (const socket of sockets) socket.destroy();
  return holder;
}

async function lockWithPipe(server: Server, path: string): Promise<(() => void) | undefined> {
  try {
    await once(server.listen(pipeOf(path)), 'listening');
    return () => server.close();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return undefined;
    throw error;
  }
}

async function isHeld(folder: string, name: string): Promise<boolean> {
  const socket = inFolder(folder, (within) => connect({ path: within + name }));
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    return !['ECONNREFUSED', 'ENOENT'].includes((error as NodeJS.ErrnoException).code ?? '');
  } finally {
    socket.destroy();
  }
}

/**
 * A socket's path may have only about 100 bytes, so `open` gets a short prefix that leads into the folder.
 * Only the main thread may change the working directory.
 */
function inFolder<T>(folder: string, open: (prefix: string) => T): T {
  if (!isMainThread && process.platform === 'linux') {
    const descriptor = openSync(folder, 'r');
    try {
      return open(`/proc/self/fd/${descriptor}/`);
    } finally {
      closeSync(descriptor);
    }
  }
  if (!isMainThread) return open(`${folder}/`);
  const previous = process.cwd();
  process.chdir(folder);
  try {
    return open('');
  } finally {
    process.chdir(previous);
  }
}
