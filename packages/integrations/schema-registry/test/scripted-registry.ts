import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A server that answers as told. `answer` returns `[status, body, headers]`, or nothing if it used the response itself. */
export async function scriptedRegistry(answer = () => [200, { id: 0x01020384 }], tls = undefined) {
  const requests = [];
  const server = (tls ? https.createServer(tls) : http.createServer()).on(
    'request',
    async (request, response) => {
      requests.push({ path: request.url, headers: request.headers, body: await text(request) });
      const [status, body, headers] = answer(request, response, requests.length) ?? [];
      if (status)
        response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`, requests, close };
}
