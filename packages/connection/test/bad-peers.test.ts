import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { MAX_HANDSHAKE_REPLY_BYTES, MAX_REPLY_BYTES } from '@millrace/connection';
import { ApiVersions, Metadata, Produce } from '@millrace/protocol';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { createAuthority } from '../../../test/support/certificates';
import { freePort } from '../../../test/support/kafka/ports.js';
import { cluster, listen, offering, startMockPeer } from '../../../test/support/mock-peer';
import { connect } from './support';

const authority = createAuthority();
afterAll(authority.remove);

const int32s = (...numbers) => Buffer.from(new Int32Array(numbers).buffer).swap32();
const saying = (bytes) => listen(createServer((socket) => socket.write(bytes)));
const failure = (fatal, pattern, code = 'CONNECTION_FAILED') => ({
  code,
  fatal,
  written: 'no',
  message: expect.stringMatching(pattern),
});

describe('a port that is not a broker', () => {
  it.each([
    ['an SSH banner', 'SSH-2.0-OpenSSH_9.2\r\n', /an SSH server/],
    ['a TLS alert', Buffer.from('15030300020250', 'hex'), /expects TLS.*ssl: true/],
    ['another protocol', '-ERR unknown command\r\n', /not Kafka's protocol \(it starts 0x2d455252/],
    ['a size above the early cap', int32s(MAX_HANDSHAKE_REPLY_BYTES + 1), /not Kafka's protocol/],
    ['a negative size', int32s(-1), /not Kafka's protocol/],
    ['a small size and then a wrong id', int32s(5000, 77), /not Kafka's protocol/],
  ])('is known by %s, with no wait for more', async (_, bytes, pattern) => {
    expect(await connect(await saying(bytes)).closed).toEqual(failure(true, pattern));
  });

  it('is known as HTTP, and as not TLS', async () => {
    const peer = await listen(createHttpServer());
    expect(await connect(peer).closed).toEqual(failure(true, /an HTTP server/));
    expect(await connect(peer, { ssl: true }).closed).toEqual(failure(true, /does not speak TLS/));
  });

  it('is guessed to be TLS if it hangs up', async () => {
    const peer = await listen(createServer((socket) => socket.end()));
    expect(await connect(peer).closed).toEqual(failure(false, /may expect TLS/));
    expect(await connect(peer, { ssl: true }).closed).toEqual(failure(false, /probably plaintext/));
  });

  it('may be closed', async () => {
    const address = { host: '127.0.0.1', port: await freePort() };
    expect(await connect(address).closed).toEqual(failure(false, /refused.*broker is running/));
  });

  it.each([
    [false, /no complete reply within 500 ms/],
    [true, /no TLS handshake within 500 ms/],
  ])('may be silent (TLS: %s)', async (ssl, pattern) => {
    const peer = await listen(createServer());
    expect(await connect(peer, { ssl, connectTimeoutMs: 500 }).closed).toEqual(failure(false, pattern));
  });

  it.each([
    ['a controller', [ApiVersions, Metadata], /no Produce API.*controller/],
    ['an old broker', [Metadata, { ...Produce, minVersion: 0, maxVersion: 6 }], /too old: Kafka 2\.1/],
  ])('may be %s', async (_, apis, pattern) => {
    const peer = await startMockPeer({ ApiVersions: () => offering(apis) });
    expect(await connect(peer).closed).toEqual(failure(true, pattern));
  });
});

describe('a bad reply', () => {
  const whole = (encode) => encode(cluster());
  it.each([
    [
      'is oversized',
      ({ socket }) => socket.write(int32s(MAX_REPLY_BYTES + 1)),
      /oversized.*limit is 33554432/,
    ],
    [
      'is cut short',
      ({ socket, encode }) => socket.end(whole(encode).subarray(0, 9)),
      /9 bytes into a reply/,
    ],
    ['is empty', ({ socket }) => socket.write(int32s(0)), /reply to Metadata makes no sense/],
    ['is garbage', ({ socket }) => socket.write(int32s(12, 2, -1, -1)), /reply to Metadata makes no sense/],
    [
      'has a later id',
      ({ socket, encode }) => socket.write(encode(cluster(), { id: 9 })),
      /id is 9; we await 2/,
    ],
    [
      'has a used id',
      ({ socket, encode }) => socket.write(encode(cluster(), { id: 1 })),
      /id is 1; we await 2/,
    ],
    [
      'comes twice',
      ({ socket, encode }) => socket.write(Buffer.concat([whole(encode), whole(encode)])),
      /await none/,
    ],
    ['is a hang-up', ({ socket }) => socket.end(), /first request.*requires a login/],
  ])('%s', async (_, misbehave, pattern) => {
    const { ready, closed, closes, metadata } = connect(
      await startMockPeer({ Metadata: (c) => void misbehave(c) }),
    );
    await ready;
    metadata();
    expect(await closed).toEqual(failure(false, pattern));
    await new Promise(setImmediate);
    expect(closes).toHaveLength(1);
  });

  it('is not one that is large, or arrives a byte at a time', async () => {
    const brokers = Array.from({ length: 20_000 }, (_, nodeId) => ({
      nodeId,
      host: 'h',
      port: 1,
      rack: null,
    }));
    async function drip(socket, bytes) {
      socket.setNoDelay();
      for (const byte of bytes)
        await new Promise((next) => socket.write(Buffer.of(byte), () => setImmediate(next)));
    }
    const peer = await startMockPeer({
      ApiVersions: ({ socket, encode }) => void drip(socket, encode(offering())),
      Metadata: () => cluster(brokers),
    });
    const { ready, metadata } = connect(peer);
    await ready;
    expect((await metadata()).brokers).toHaveLength(20_000);
  });

  it('of random bytes always ends in one coded error', async () => {
    let reply: Buffer;
    const peer = await listen(createServer((socket) => socket.resume().end(reply)));
    const property = fc.asyncProperty(
      fc.uint8Array({ maxLength: 60 }),
      fc.boolean(),
      async (bytes, isFramed) => {
        reply = Buffer.concat([isFramed ? int32s(bytes.length + 6, 1) : int32s(), Buffer.alloc(2), bytes]);
        expect(await connect(peer).closed).toMatchObject({ code: 'CONNECTION_FAILED' });
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

describe('a certificate', () => {
  const { ca } = authority;
  const serving = (options, tls = {}) => {
    const { cert, key } = authority.issue('broker', options);
    return startMockPeer({}, { cert, key, ...tls });
  };
  const refused = (pattern) => failure(true, pattern, 'AUTHENTICATION_FAILED');

  it('for another name is refused unless the user says otherwise', async () => {
    const peer = await serving({ altNames: 'DNS:other.example' });
    expect(await connect(peer, { ssl: { ca } }).closed).toEqual(refused(/another host name/));
    await connect(peer, { ssl: { ca, servername: 'other.example' } }).ready;
    await connect(peer, { ssl: { ca, verifyHostname: false } }).ready;
  });

  it('from an unknown authority is refused, even with no host name check', async () => {
    const peer = await serving();
    expect(await connect(peer, { ssl: { verifyHostname: false } }).closed).toEqual(
      refused(/unknown authority/),
    );
    expect(peer.requests).toEqual([]);
    await connect(peer, { ssl: { rejectUnauthorized: false } }).ready;
  });

  it('that has expired is refused', async () => {
    const peer = await serving({ days: 0 });
    expect(await connect(peer, { ssl: { ca } }).closed).toEqual(refused(/CERT_HAS_EXPIRED/));
  });

  it('does not help with no TLS version in common', async () => {
    const peer = await serving({}, { maxVersion: 'TLSv1.2' });
    const { closed } = connect(peer, { ssl: { ca, minVersion: 'TLSv1.3' } });
    expect(await closed).toEqual(failure(true, /none of our TLS versions/));
  });
});
