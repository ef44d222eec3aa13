import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { registryError } from './errors';
import { checkHeader, type Settings } from './options';
import type { RegistryError } from './types';

export interface Answer {
  status: number;
  /** Undefined if the body is not JSON. */
  json: unknown;
  /** A sentence that says what the registry answered, with no secret in it. */
  summary: string;
  retryAfterMs: number;
}

const CONTENT_TYPE = 'application/vnd.schemaregistry.v1+json';
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;
/** An attempt ends if the server is silent for this share of the timeout, which leaves time to try another. */
const SILENCE_SHARE = 1 / 3;
const MAX_ANSWER_BYTES = 64 * 2 ** 20;
const MAX_QUOTED_CHARACTERS = 1000;
/** The codes of TLS errors that another attempt would meet again. */
const TLS_REFUSAL = /CERT|SELF_SIGNED|UNABLE_TO_|^ERR_SSL_|^EPROTO$/;

const isRetriable = (status: number) => status === 408 || status === 429 || status >= 500;

/** The requests that resolve one schema. They share one deadline. */
export class Requests {
  readonly #settings: Settings;
  readonly #callerSignal: AbortSignal | undefined;
  readonly #stop = new AbortController();
  readonly #abort = () => this.#stop.abort();
  readonly #timer: NodeJS.Timeout;
  /** Counts failed attempts, so that later requests go to the server that answered last. */
  #server = 0;

  constructor(settings: Settings, signal: AbortSignal | undefined) {
    this.#settings = settings;
    this.#callerSignal = signal;
    this.#timer = setTimeout(this.#abort, settings.timeoutMs);
    if (signal?.aborted) this.#abort();
    signal?.addEventListener('abort', this.#abort);
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#callerSignal?.removeEventListener('abort', this.#abort);
  }

  /** A GET, or a POST if there is a body. Every POST of this API is safe to repeat. */
  async send(path: string, body?: object): Promise<Answer> {
    const { signal } = this.#stop;
    const { urls } = this.#settings;
    let last: Pick<Answer, 'summary' | 'retryAfterMs'> & { status?: number } = {
      summary: 'Nothing was answered.',
      retryAfterMs: 0,
    };
    for (let attempt = 0; !signal.aborted; attempt++, this.#server++) {
      const url = urls[this.#server % urls.length];
      try {
        const answer = await this.#attempt(url, path, body);
        if (!isRetriable(answer.status)) return answer;
        last = answer;
      } catch (thrown) {
        if (signal.aborted) break;
        last = { summary: describeRetriable(thrown as NodeJS.ErrnoException, url), retryAfterMs: 0 };
      }
      const backoffMs = Math.min(FIRST_PAUSE_MS * 2 ** Math.floor(attempt / urls.length), LONGEST_PAUSE_MS);
      const pauseMs = Math.max(backoffMs * (0.5 + Math.random() / 2), last.retryAfterMs);
      await sleep(pauseMs, undefined, { signal }).catch(() => {});
    }
    throw this.#gaveUp(last);
  }

  #gaveUp({ summary, status }: { summary: string; status?: number }): RegistryError {
    if (this.#callerSignal?.aborted) {
      return registryError('ABORTED', 'Resolving the schema was aborted.', {
        cause: this.#callerSignal.reason,
      });
    }
    return registryError(
      'REGISTRY_UNAVAILABLE',
      `The schema was not resolved within ${this.#settings.timeoutMs} ms. ${summary} ` +
        'Check url and the registry, or raise timeoutMs.',
      { status },
    );
  }

  async #attempt(url: URL, path: string, body: object | undefined): Promise<Answer> {
    const { ssl, headers, timeoutMs } = this.#settings;
    const credentials = await this.#credentials();
    const request = (url.protocol === 'https:' ? https : http).request(url, {
      ...ssl,
      method: body ? 'POST' : 'GET',
      // Given apart from the URL, whose parser would resolve a subject named ".." as a folder.
      path: url.pathname.replace(/\/+$/, '') + path,
      headers: {
        accept: `${CONTENT_TYPE}, application/json`,
        ...(body && { 'content-type': CONTENT_TYPE }),
        ...headers,
        ...(credentials && { authorization: credentials.header }),
      },
      signal: this.#stop.signal,
      timeout: Math.ceil(timeoutMs * SILENCE_SHARE),
    });
    request.on('timeout', () => request.destroy(new Error('it went silent')));
    // Once the answer has begun, an error also ends the reading of its body, which reports it.
    request.on('error', () => {});
    const [response] = (await once(request.end(body && JSON.stringify(body)), 'response')) as [
      IncomingMessage,
    ];
    const json = await readJson(response);

    const status = response.statusCode as number;
    const { message } = (json ?? {}) as { message?: unknown };
    const secrets = [...(credentials?.secrets ?? []), ...Object.values(headers)];
    const quote = typeof message === 'string' ? `: ${JSON.stringify(withoutSecrets(message, secrets))}` : '';
    return {
      status,
      json,
      summary: `${url.origin} answered ${status}${quote}.`,
      retryAfterMs: Math.min(Number(response.headers['retry-after']) * 1000 || 0, timeoutMs),
    };
  }

  async #credentials(): Promise<{ header: string; secrets: string[] } | null> {
    const { auth } = this.#settings;
    if (!auth) return null;
    if (!('token' in auth)) {
      const encoded = Buffer.from(`${auth.username}:${auth.password}`).toString('base64');
      return { header: `Basic ${encoded}`, secrets: [encoded, auth.password] };
    }
    // A token that was read from a file usually ends in a line break.
    const token = (typeof auth.token === 'string' ? auth.token : await this.#askForToken(auth.token)).trim();
    checkHeader('authorization', token);
    return { header: `Bearer ${token}`, secrets: [token] };
  }

  async #askForToken(provider: () => string | Promise<string>): Promise<string> {
    const { signal } = this.#stop;
    let token: unknown;
    try {
      token = await new Promise((resolve, reject) => {
        signal.onabort = reject;
        Promise.resolve().then(provider).then(resolve, reject);
      });
    } catch (cause) {
      throw registryError('AUTHENTICATION_FAILED', 'The auth.token function threw. See cause.', { cause });
    }
    if (typeof token === 'string' && token !== '') return token;
    throw registryError(
      'AUTHENTICATION_FAILED',
      'The auth.token function must return the token as a string.',
    );
  }
}

/** Returns a sentence about a failed attempt, or throws if another attempt cannot help. */
function describeRetriable(error: NodeJS.ErrnoException, url: URL): string {
  if (error.name === 'RegistryError') throw error;
  const summary = `The request to ${url.origin} failed: ${error.message.trim() || error.code}.`;
  if (!TLS_REFUSAL.test(error.code ?? '')) return summary;
  throw registryError(
    'AUTHENTICATION_FAILED',
    `${summary} Check that the registry speaks TLS there, and set ssl.ca if its authority is private.`,
  );
}

async function readJson(response: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response) {
    bytes += chunk.length;
    if (bytes > MAX_ANSWER_BYTES) return undefined;
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    return undefined;
  }
}

/** A proxy's error may repeat the request's headers. */
function withoutSecrets(text: string, secrets: string[]): string {
  return secrets
    .filter((secret) => secret !== '')
    .reduce((rest, secret) => rest.replaceAll(secret, '***'), text)
    .slice(0, MAX_QUOTED_CHARACTERS);
}
