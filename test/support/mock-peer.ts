import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { createServer as createTlsServer, type TlsOptions } from 'node:tls';
import {
  ApiVersions,
  decodeRequest,
  decodeRequestHeader,
  encodeResponse,
  FrameReader,
  Metadata,
  Produce,
  SaslAuthenticate,
  SaslHandshake,
} from '@millrace/protocol';
import { onTestFinished } from 'vitest';

const APIS = [ApiVersions, Metadata, Produce, SaslHandshake, SaslAuthenticate];

/** Listens on loopback until the current test ends. `sockets` holds every connection that it has had. */
export async function listen(server: Server, { host = '127.0.0.1', port: wanted = 0 } = {}) {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(wanted, host), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address() as { port: number };
  return { host, port, address: `${host}:${port}`, server, sockets };
}

export const offering = (apis = APIS) => ({
  errorCode: 0,
  apiKeys: apis.map(({ key, minVersion, maxVersion }) => ({ apiKey: key, minVersion, maxVersion })),
});

export const cluster = (brokers = [], clusterId = 'mock') => ({
  brokers,
  clusterId,
  controllerId: 1,
  topics: [],
});

export const saslReply = (text = '', fields = {}) => ({
  errorCode: 0,
  errorMessage: null,
  authBytes: Buffer.from(text),
  ...fields,
});

const WELL_BEHAVED = {
  ApiVersions: () => offering(),
  Metadata: () => cluster(),
  Produce: () => ({ responses: [], throttleTimeMs: 0 }),
  SaslHandshake: () => ({ errorCode: 0, mechanisms: [] }),
  SaslAuthenticate: () => saslReply(),
};

/**
 * A peer that speaks Kafka's framing, for misbehaviour that no real broker shows. `script` has a function for
 * each API name that should differ. It returns the reply's body, or nothing to stay silent or write its own.
 */
export async function startMockPeer(script = {}, tls?: TlsOptions, where = {}) {
  const requests: { name: string; version: number; body }[] = [];
  function serve(socket: Socket) {
    const frames = new FrameReader(2 ** 30);
    socket.on('error', () => {});
    socket.on('data', (chunk) => {
      for (const frame of frames.push(chunk)) {
        const { apiKey, apiVersion: version, correlationId } = decodeRequestHeader(frame);
        const api = APIS.find(({ key }) => key === apiKey);
        const body = decodeRequest(api, version, frame);
        requests.push({ name: api.name, version, body });
        const encode = (reply, { id = correlationId, as = version } = {}) =>
          Buffer.concat(encodeResponse(api, as, id, reply));
        const reply = (script[api.name] ?? WELL_BEHAVED[api.name])({ body, version, socket, encode });
        if (reply) socket.write(encode(reply));
      }
    });
  }
  return { ...(await listen(tls ? createTlsServer(tls, serve) : createServer(serve), where)), requests };
}

/** A script that plays SCRAM without knowing the password. */
export const scramImpostor = {
  SaslAuthenticate({ body }) {
    const message = Buffer.from(body.authBytes).toString();
    if (message.startsWith('c=')) return saslReply(`v=${Buffer.alloc(32).toString('base64')}`);
    return saslReply(`r=${message.split(',r=')[1]}x,s=c2FsdA==,i=4096`);
  },
};
