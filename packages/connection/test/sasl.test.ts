import { createSaslSource, PROVIDER_TIMEOUT_MS } from '@millrace/connection';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { saslReply, scramImpostor, startMockPeer } from '../../../test/support/mock-peer';
import { scram } from '../src/sasl/scram';
import { connect } from './support';

describe('SCRAM', () => {
  // The example of RFC 7677, section 3.
  const login = { hash: 'sha256', username: 'user', password: 'pencil' } as const;
  const ours = 'rOprNGfwEbeRWgbNEkqO';
  const nonce = `${ours}%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0`;
  const challenge = `r=${nonce},s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096`;
  const verdict = 'v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=';

  function run(replies, as = login) {
    const sent = [];
    const done = scram(async (message) => replies[sent.push(message) - 1], as, ours);
    return { sent, done };
  }

  it("matches the standard's example", async () => {
    const { sent, done } = run([challenge, verdict]);
    await done;
    expect(sent).toEqual([
      `n,,n=user,r=${ours}`,
      `c=biws,r=${nonce},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=`,
    ]);
  });

  it('escapes names', async () => {
    const { sent, done } = run([''], { ...login, username: 'a=b,c', authorizationIdentity: ',' });
    await expect(done).rejects.toThrow(/malformed/);
    expect(sent).toEqual([`n,a==2C,n=a=3Db=2Cc,r=${ours}`]);
  });

  it.each([
    [challenge.replace('rOpr', 'xOpr'), /nonce/],
    [challenge.replace('i=4096', 'i=4095'), /4095 SCRAM iterations/],
    [challenge.replace('i=4096', 'i=2000000000'), /SCRAM iterations/],
    [`m=x,${challenge}`, /malformed/],
  ])('gives no proof for the challenge %s', async (bad, pattern) => {
    const { sent, done } = run([bad]);
    await expect(done).rejects.toThrow(pattern);
    expect(sent).toHaveLength(1);
  });

  it.each(['', 'v=', verdict.replace('6rr', '7rr')])('refuses the signature "%s"', async (bad) => {
    await expect(run([challenge, bad]).done).rejects.toThrow(/signature is false/);
  });
});

describe('a login', () => {
  it('with a false server signature is fatal', async () => {
    const sasl = { mechanism: 'scram-sha-256', username: 'u', password: 'p' };
    const { closed } = connect(await startMockPeer(scramImpostor), { sasl });
    expect(await closed).toMatchObject({ code: 'AUTHENTICATION_FAILED', fatal: true });
  });

  it('keeps the password, and control characters, out of an error that echoes them', async () => {
    const peer = await startMockPeer({
      SaslAuthenticate: ({ body }) =>
        saslReply('', { errorCode: 58, errorMessage: `\x1b[2Jbad ${body.authBytes}` }),
    });
    const { closed } = connect(peer, { sasl: { mechanism: 'plain', username: 'ann', password: 'sé\tcret' } });
    expect((await closed).message).toContain('([2Jbad ann ***)');
  });

  it('takes any OAUTHBEARER reply for a refusal, and tries one fresh token before giving up', async () => {
    const peer = await startMockPeer({ SaslAuthenticate: () => saslReply('{"status":"invalid_token"}') });
    const oauthBearerProvider = () => ({ value: 'abc', extensions: { pool: 'p 1' } });
    const { closed } = connect(peer, { sasl: { mechanism: 'oauthbearer', oauthBearerProvider } });
    expect(await closed).toMatchObject({ fatal: false, message: expect.stringContaining('invalid_token') });
    const sent = peer.requests.slice(2).map(({ body }) => `${body.authBytes}`);
    expect(sent).toEqual(['n,,\x01auth=Bearer abc\x01pool=p 1\x01\x01', '\x01']);
  });
});

describe('a provider', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  const token = (lifeMs?) => ({
    kind: 'token',
    value: 'x',
    extensions: {},
    expiresAtMs: lifeMs && Date.now() + lifeMs,
  });
  const sourceOf = (ask) => createSaslSource({ mechanism: 'oauthbearer' }, ask);

  it('is asked at creation, once for many connections, and again well before expiry', async () => {
    const ask = vi.fn(async () => token(10_000));
    const source = sourceOf(ask);
    expect(ask).toHaveBeenCalledTimes(1);
    const [first, second] = await Promise.all([source.secret(), source.secret()]);
    expect(second).toBe(first);
    await vi.advanceTimersByTimeAsync(6900);
    expect(ask).toHaveBeenCalledTimes(1);
    await vi.advanceTimersByTimeAsync(200);
    expect(await source.secret()).not.toBe(first);
    source.close();
    expect(vi.getTimerCount()).toBe(0);
  });

  it('that hangs costs nothing while the last token lasts, and is then named', async () => {
    const source = sourceOf(vi.fn(() => new Promise(() => {})).mockResolvedValueOnce(token(100_000)));
    const first = await source.secret();
    await vi.advanceTimersByTimeAsync(99_000);
    expect(await source.secret()).toBe(first);
    await vi.advanceTimersByTimeAsync(1000);
    const refused = expect(source.secret()).rejects.toThrow(/oauthBearerProvider gave no answer.*blocked/);
    await vi.advanceTimersByTimeAsync(PROVIDER_TIMEOUT_MS);
    await refused;
  });

  it('is said to be awaited only once a connection has no secret to use', async () => {
    const ask = vi.fn(() => new Promise(() => {})).mockResolvedValueOnce(token(10_000));
    const onAwaited = vi.fn();
    const source = createSaslSource({ mechanism: 'oauthbearer' }, ask, onAwaited);
    await vi.advanceTimersByTimeAsync(9000);
    await source.secret();
    expect([ask.mock.calls.length, onAwaited.mock.calls.length]).toEqual([2, 0]);
    await vi.advanceTimersByTimeAsync(1000);
    const waits = Promise.allSettled([source.secret(), source.secret()]);
    expect(onAwaited).toHaveBeenCalledTimes(1);
    source.close();
    await waits;
  });

  it('that answers late is still heard', async () => {
    const source = sourceOf(() => new Promise((resolve) => setTimeout(resolve, 8000, token())));
    await vi.advanceTimersByTimeAsync(8001);
    expect(await source.secret()).toMatchObject({ value: 'x' });
  });

  it('that fails is retried with pauses, however often connections ask', async () => {
    const ask = vi.fn().mockRejectedValue(new Error('vault is sealed'));
    const source = sourceOf(ask);
    for (let tick = 0; tick < 600; tick++) {
      await expect(source.secret()).rejects.toMatchObject({
        fatal: false,
        message: expect.stringContaining('vault is sealed'),
      });
      await vi.advanceTimersByTimeAsync(100);
    }
    expect(ask.mock.calls.length).toBeLessThan(15);
    ask.mockResolvedValue(token());
    await vi.advanceTimersByTimeAsync(10_000);
    expect(await source.secret()).toMatchObject({ value: 'x' });
  });

  it('gets one more try after each refusal that follows a success', async () => {
    const source = sourceOf(async () => token());
    const stale = await source.secret();
    expect([source.refused(stale), source.refused(stale)]).toEqual([true, true]);
    expect(source.refused(await source.secret())).toBe(false);
    const mended = await source.secret();
    source.accepted(mended, 0);
    expect(source.refused(mended)).toBe(true);
  });

  it.each([-5000, 1e12])('is not hammered for a token with %i ms to live', async (lifeMs) => {
    const ask = vi.fn(async () => token(lifeMs));
    const source = sourceOf(ask);
    await vi.advanceTimersByTimeAsync(60_000);
    expect(await source.secret()).toMatchObject({ value: 'x' });
    expect(ask).toHaveBeenCalledTimes(1);
  });
});
