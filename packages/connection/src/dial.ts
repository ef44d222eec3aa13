import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { BrokerAddress, TlsOptions } from '@millrace/contract';

const KEEP_ALIVE_IDLE_MS = 30_000;

/** Tries each address in turn. They share the time, so a silent one cannot use it all. */
export async function openTcp(
  addresses: readonly BrokerAddress[],
  timeoutMs: number,
  signal: AbortSignal,
  onDial: (address: BrokerAddress) => void,
): Promise<Socket> {
  let refusal: unknown;
  for (const [index, address] of addresses.entries()) {
    signal.throwIfAborted();
    onDial(address);
    const socket = connect({
      ...address,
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
