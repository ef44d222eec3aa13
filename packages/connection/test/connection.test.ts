import { lookup } from 'node:dns/promises';
import { Socket } from 'node:net';
import { AddressBook } from '@millrace/connection';
import { ApiVersions, Metadata, Produce } from '@millrace/protocol';
import { afterAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { createAuthority } from '../../../test/support/certificates';
import { cluster, offering, saslReply, startMockPeer } from '../../../test/support/mock-peer';
import { connect, produceBody } from './support';

vi.mock('node:dns/promises', { spy: true });

const authority = createAuthority();
const { cert, key } = authority.issue('broker');
afterAll(authority.remove);

describe('connecting', () => {
  it('takes the highest common versions and the finalized features', async () => {
    const apiKeys = [
      { apiKey: Produce.key, minVersion: 0, maxVersion: 9 },
      { apiKey: Metadata.key, minVersion: 0, maxVersion: 99 },
    ];
    const finalizedFeatures = [{ name: 'transaction.version', minVersionLevel: 0, maxVersionLevel: 2 }];
    const peer = await startMockPeer({ ApiVersions: () => ({ errorCode: 0, apiKeys, finalizedFeatures }) });
    const { connection, ready } = connect(peer);
    await ready;
    expect(Object.fromEntries(connection.versions)).toEqual({ 0: 9, 3: Metadata.maxVersion });
    expect(connection.finalizedFeatures.get('transaction.version')).toBe(2);
  });

  it.each([
    [[{ apiKey: ApiVersions.key, minVersion: 0, maxVersion: 3 }], 3],
    [[], 0],
  ])('asks an older broker again at the version that it names', async (apiKeys, expected) => {
    const peer = await startMockPeer({
      ApiVersions: ({ version, socket, encode }) =>
        version === expected ? offering() : void socket.write(encode({ errorCode: 35, apiKeys }, { as: 0 })),
    });
    await connect(peer).ready;
    expect(peer.requests.map(({ version }) => version)).toEqual([ApiVersions.maxVersion, expected]);
  });

  it("asks again at version 0 after a refusal in the layout of librdkafka's mock cluster", async () => {
    const refusal = Buffer.from('000000110000000100230100120000000200000000', 'hex');
    const peer = await startMockPeer({
      ApiVersions: ({ version, socket }) => (version > 2 ? void socket.write(refusal) : offering()),
    });
    await connect(peer).ready;
    expect(peer.requests.map(({ version }) => version)).toEqual([ApiVersions.maxVersion, 0]);
  });

  it("takes the old Metadata of librdkafka 2.0's mock cluster", async () => {
    const apiKeys = [
      { apiKey: 0, minVersion: 0, maxVersion: 7 },
      { apiKey: Metadata.key, minVersion: 0, maxVersion: 2 },
    ];
    const { connection, ready } = connect(
      await startMockPeer({ ApiVersions: () => ({ errorCode: 0, apiKeys }) }),
    );
    await ready;
    expect(connection.versions.get(Metadata.key)).toBe(2);
  });

  it('tries every address of a name', async () => {
    const { port } = await startMockPeer();
    vi.mocked(lookup).mockResolvedValueOnce([{ address: '::1' }, { address: '127.0.0.1' }]);
    await expect(connect({ host: 'localhost', port }).ready).resolves.toBeUndefined();
  });

  it.each([
    ['resets', 3, [4, 3], (socket) => socket.resetAndDestroy()],
    ['closes', 2, [4, 3, 0], (socket) => socket.end()],
  ])(
    'asks again if a broker %s the connection at an ApiVersions above %i',
    async (_, most, asked, hangUp) => {
      const peer = await startMockPeer({
        ApiVersions: ({ version, socket }) => (version > most ? void hangUp(socket) : offering()),
      });
      const { ready, closes, metadata } = connect(peer);
      await ready;
      expect(peer.requests.map(({ version }) => version)).toEqual(asked);
      await metadata();
      expect(closes).toEqual([]);
    },
  );

  describe('to a name with two addresses', () => {
    /** Each address is a peer of its own on loopback. */
    async function nameFor(script) {
      const first = await startMockPeer(script);
      const second = await startMockPeer({}, undefined, { host: '127.0.0.2', port: first.port });
      const found = [{ address: first.host }, { address: second.host }];
      vi.mocked(lookup).mockResolvedValue(found);
      onTestFinished(() => void vi.mocked(lookup).mockReset());
      const addressBook = new AddressBook();
      return { first, second, dial: () => connect({ host: 'kafka', port: first.port }, { addressBook }) };
    }

    it('goes on to the second at once if the first hangs up', async () => {
      const { second, dial } = await nameFor({ ApiVersions: ({ socket }) => void socket.end() });
      await dial().ready;
      expect(second.sockets).toHaveLength(1);
    });

    it.each(['ApiVersions', 'Metadata'])(
      'starts at the second once the first left %s unanswered',
      async (api) => {
        const asked = vi.fn();
        const { first, second, dial } = await nameFor({ [api]: asked });
        const stalled = dial();
        stalled.ready.then(() => stalled.metadata());
        await vi.waitUntil(() => asked.mock.calls.length > 0, 30_000);
        stalled.connection.destroy();
        await dial().ready;
        expect([first.sockets.length, second.sockets.length]).toEqual([1, 1]);
      },
    );

    it('stays with the first if it only closed an idle connection', async () => {
      const { first, second, dial } = await nameFor({});
      const idle = dial();
      await idle.ready;
      await idle.metadata();
      first.sockets[0].end();
      await idle.closed;
      await dial().ready;
      expect([first.sockets.length, second.sockets.length]).toEqual([2, 0]);
    });
  });

  it('reports the bytes of a reply that is still arriving', async () => {
    const peer = await startMockPeer({
      Metadata: ({ socket, encode }) => void socket.write(encode(cluster()).subarray(0, 9)),
    });
    const onReceiving = vi.fn();
    const { ready, metadata } = connect(peer, { onReceiving });
    await ready;
    expect(onReceiving).not.toHaveBeenCalled();
    metadata();
    await vi.waitFor(() => expect(onReceiving).toHaveBeenCalled(), 30_000);
  });

  it('reports a failed lookup as passing', async () => {
    vi.mocked(lookup).mockRejectedValueOnce(Object.assign(new Error('no'), { code: 'ENOTFOUND' }));
    expect(await connect({ host: 'localhost', port: 1 }).closed).toMatchObject({
      fatal: false,
      message: expect.stringMatching(/^Broker localhost:1: the name lookup failed \(ENOTFOUND\)/),
    });
  });

  it.each([
    ['localhost', ['localhost']],
    ['127.0.0.1', []],
  ])('sends SNI for names only: %s', async (host, expected) => {
    const names = [];
    const SNICallback = (name, done) => done(null, void names.push(name));
    const { port } = await startMockPeer({}, { cert, key, SNICallback });
    await connect({ host, port }, { ssl: { ca: authority.ca } }).ready;
    expect(names).toEqual(expected);
  });

  it.each([0, 1, 2, 3, 4, 6, 9])(
    'is silent and leaves no socket when destroyed after %i turns',
    async (turns) => {
      const peer = await startMockPeer({}, { cert, key });
      const { connection, closes } = connect(peer, { ssl: { ca: authority.ca } });
      for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
      connection.destroy();
      const witness = connect(peer, { ssl: { ca: authority.ca } });
      await witness.ready;
      await expect
        .poll(() => peer.sockets.filter((socket) => !socket.destroyed), { timeout: 10_000 })
        .toHaveLength(1);
      expect(closes).toEqual([]);
    },
  );
});

describe.each([
  ['TCP', undefined, undefined],
  ['TLS', { cert, key }, { ca: authority.ca }],
])('requests over %s', (_, serverTls, ssl) => {
  it('may be overwritten from the moment they are released', async () => {
    const peer = await startMockPeer({}, serverTls);
    const { connection, ready } = connect(peer, { ssl });
    await ready;
    const answered = [1, 2, 3, 4].map((fill) => {
      const shared = new Uint8Array(new SharedArrayBuffer(4 << 20)).fill(fill);
      const body = produceBody([shared.subarray(0, 100), shared.subarray(100)]);
      return new Promise((onResponse) =>
        connection.request(Produce, 9, body, { onResponse, onReleased: () => shared.fill(0) }),
      );
    });
    await Promise.all(answered);
    const received = peer.requests.slice(1).map(({ body }) => body.topicData[0].partitionData[0].records);
    const intact = received.map((records, i) =>
      Buffer.concat([records].flat()).equals(Buffer.alloc(4 << 20, i + 1)),
    );
    expect(intact).toEqual([true, true, true, true]);
  });

  it.each(['destroy', 'reset'])(
    'stay held while the peer is frozen, and are released once on %s',
    async (end) => {
      const peer = await startMockPeer({ Metadata: ({ socket }) => socket.pause() && cluster() }, serverTls);
      const { connection, ready, metadata, closes } = connect(peer, { ssl });
      await ready;
      await metadata();
      const releases = [];
      const send = (index) =>
        connection.request(Produce, 9, produceBody([new Uint8Array(new SharedArrayBuffer(64 << 20))]), {
          onReleased: (written) => releases.push([index, written]),
        });
      send(0);
      send(1);
      await new Promise((resolve) => setTimeout(resolve, 50));
      if (end === 'destroy') connection.destroy();
      else peer.sockets[0].destroy();
      send(2);
      expect(releases).toEqual([]);
      await expect.poll(() => releases.length, { timeout: 10_000 }).toBe(3);
      expect(releases.sort()).toEqual([0, 1, 2].map((index) => [index, false]));
      expect(closes).toHaveLength(end === 'destroy' ? 0 : 1);
    },
  );
});

describe('requests', () => {
  it('go out in one gathered write, with no copy', async () => {
    const { connection, ready } = connect(await startMockPeer());
    await ready;
    const shared = new SharedArrayBuffer(20_000);
    const writev = vi.spyOn(Socket.prototype, '_writev');
    connection.request(
      Produce,
      9,
      produceBody([new Uint8Array(shared, 0, 5000), new Uint8Array(shared, 10_000)]),
      {},
    );
    const writes = writev.mock.calls.map(
      ([chunks]) => chunks.filter((entry) => (entry.chunk ?? entry).buffer === shared).length,
    );
    writev.mockRestore();
    expect(writes).toEqual([2]);
  });

  it.each([true, false])(
    'with acks=0 do not disturb the others (peer replies to them: %s)',
    async (replies) => {
      const peer = await startMockPeer({
        ...(replies ? {} : { Produce: () => {} }),
        Metadata: ({ body }) => cluster([], body.topics[0].name),
      });
      const { connection, ready, metadata, closes } = connect(peer);
      await ready;
      const fireAndForget = () =>
        new Promise((onReleased) =>
          connection.request(Produce, 9, produceBody([Buffer.alloc(9)], 0), { onReleased }),
        );
      const results = await Promise.all([fireAndForget(), metadata('x'), fireAndForget(), fireAndForget()]);
      expect(results).toMatchObject([true, { clusterId: 'x' }, true, true]);
      expect(await metadata('y')).toMatchObject({ clusterId: 'y' });
      expect(closes).toEqual([]);
    },
  );

  it('wait for a re-authentication, which has a fresh secret, and keep their order', async () => {
    let logins = 0;
    const peer = await startMockPeer({
      SaslAuthenticate: () => saslReply('', { sessionLifetimeMs: logins++ === 0 ? 50 : 0 }),
    });
    let tokens = 0;
    const oauthBearerProvider = () => ({ value: `token${tokens++}` });
    const { ready, metadata } = connect(peer, { sasl: { mechanism: 'oauthbearer', oauthBearerProvider } });
    await ready;
    await expect.poll(() => tokens, { timeout: 10_000 }).toBe(2);
    await Promise.all(['a', 'b', 'c'].map(metadata));
    const seen = peer.requests
      .slice(3)
      .map(({ body }) => body.mechanism ?? body.topics?.[0].name ?? `${body.authBytes}`);
    expect(seen).toEqual(['OAUTHBEARER', 'n,,\x01auth=Bearer token1\x01\x01', 'a', 'b', 'c']);
  });

  it('that a failed re-authentication held are released', async () => {
    let logins = 0;
    const peer = await startMockPeer({
      SaslAuthenticate: () => saslReply('', logins++ === 0 ? { sessionLifetimeMs: 1 } : { errorCode: 58 }),
    });
    const { connection, ready, closed } = connect(peer, {
      sasl: { mechanism: 'plain', username: 'u', password: 'p' },
    });
    await ready;
    await new Promise((resolve) => setTimeout(resolve, 5));
    const released = new Promise((onReleased) =>
      connection.request(Metadata, 12, { topics: [] }, { onReleased }),
    );
    expect(await released).toBe(false);
    expect(await closed).toMatchObject({ code: 'AUTHENTICATION_FAILED', kafkaCode: 58, fatal: true });
    expect(peer.requests.map(({ name }) => name)).not.toContain('Metadata');
  });
});
