import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Driver } from './driver';
import type { Session } from './sending';

/** A server whose handler awaits one send. A run ends when a request for `/end` comes. */
export async function behindHttp(driver: Driver): Promise<Session> {
  let acknowledged = 0;
  const server = createServer(async (request, response) => {
    if (request.url === '/end') server.emit('end');
    else {
      await driver.send();
      acknowledged++;
    }
    response.writeHead(204).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    version: driver.version,
    port: (server.address() as AddressInfo).port,
    async send() {
      await once(server, 'end');
      const sent = { acknowledged };
      acknowledged = 0;
      return sent;
    },
    close() {
      server.close();
      return driver.close();
    },
  };
}
