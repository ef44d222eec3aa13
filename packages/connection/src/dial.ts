import { once } from 'node:events';
import { connect, isIP, type OnReadOpts, type Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { BrokerAddress, TlsOptions } from '@millrace/contract';

const KEEP_ALIVE_IDLE_MS = 30_000;

/** Every socket of the thread reads into this, and its bytes are copied out at once. */
const readBuffer = Buffer.allocUnsafeSlow(64 * 1024);

/** A stream's `data` events cost a buffer and several calls for each read: a quarter of a small round trip. */
function readingInto(onData: (chunk: Buffer) => void): OnReadOpts {
  return {
    buffer: readBuffer,
    callback(length) {
      const chunk = Buffer.allocUnsafe(length);
      chunk.set(new Uint8Array(readBuffer.buffer, readBuffer.byteOffset, length));
      onData(chunk);
      return true;
    },
  };
}

/**
 * Tries each address in turn. They share the time, so a silent one cannot use it all.
 * `onData` takes the place of the socket's `data` events. Leave it out if TLS is to take the socket over.
 */
export async function openTcp(
  addresses: readonly BrokerAddress[],
  timeoutMs: number,
  signal: AbortSignal,
  onDial: (address: BrokerAddress) => void,
  onData?: (chunk: Buffer) => void,
): Promise<Socket> {
  let refusal: unknown;
  for (const [index, address] of addresses.entries()) {
    signal.throwIfAborted();
    onDial(address);
    const socket = connect({
      ...address,
      onread: onData && readingInto(onData),
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: KEEP_ALIVE_IDLE_MS,
    });
    const giveUp = () => socket.destroy(Object.assign(new Error('timed out'), { code: 'ETIMEDOUT' }));
    const isLast = index === addresses.length - 1;
    const timer = isLast ? undefined : setTimeout(giveUp, timeoutMs / addresses.length);
    try {
      return await opened(socket, 'connect', signal);
    } catch (error) {
      // A refusal proves that the host is there, so it says more than "no route" from another address.
      if ((error as NodeJS.ErrnoException).code === 'ECONNREFUSED') refusal = error;
      if (isLast) throw refusal ?? error;
    } finally {
      clearTimeout(timer);
    }
  }
  throw Object.assign(new Error('the name has no address'), { code: 'ENODATA' });
}

export function startTls(
  socket: Socket,
  host: string,
  ssl: TlsOptions,
  signal: AbortSignal,
): Promise<TLSSocket> {
  const { verifyHostname = true, ...options } = ssl;
  // Loaded only now: it would delay every plaintext producer's first record by some 20 ms.
  const secured = process.getBuiltinModule('node:tls').connect({
    // SNI carries names and never addresses. The certificate is checked against it, or else against `host`.
    servername: isIP(host) ? undefined : host.replace(/\.$/, ''),
    ...options,
    ...(verifyHostname ? {} : { checkServerIdentity: () => undefined }),
    host,
    socket,
  });
  return opened(secured, 'secureConnect', signal);
}

async function opened<S extends Socket>(socket: S, event: string, signal: AbortSignal): Promise<S> {
  // An error that nobody hears would end the thread, and one can follow the first.
  socket.on('error', () => {});
  try {
    await once(socket, event, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
