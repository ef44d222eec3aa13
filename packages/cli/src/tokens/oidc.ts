import type { IncomingMessage } from 'node:http';
import type { OAuthBearerToken } from '@millrace/contract';

export interface OidcClient {
  endpoint: URL;
  clientId: string;
  clientSecret: string;
  scope?: string;
  /** SASL extensions, which go to the broker with each token. */
  extensions?: Record<string, string>;
  /** RFC 6749 wants the id and secret encoded, but Kafka's clients send them as they are unless told to. */
  urlEncodesLogin?: boolean;
  /** The authorities to trust for the endpoint, instead of Node's. */
  ca?: string;
}

const TIMEOUT_MS = 10_000;
const MAX_REPLY_BYTES = 1024 * 1024;

/** OAuth's client credentials grant (RFC 6749, 4.4). No error quotes the secret or a token. */
export async function fetchToken(client: OidcClient): Promise<OAuthBearerToken> {
  const endpoint = `the token endpoint ${client.endpoint.origin}${client.endpoint.pathname}`;
  const encode = client.urlEncodesLogin ? encodeURIComponent : String;
  const login = Buffer.from(`${encode(client.clientId)}:${encode(client.clientSecret)}`).toString('base64');
  const askedAtMs = Date.now();
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const { status, text } = await post(client, login, signal).catch((error: NodeJS.ErrnoException) => {
    if (signal.aborted) throw new Error(`${endpoint} gave no answer within ${TIMEOUT_MS} ms`);
    const remedy = /CERT|SIGNATURE/.test(error.code ?? '') ? '. For a private CA, set https.ca.location' : '';
    throw new Error(`the request to ${endpoint} failed (${error.code ?? error.message})${remedy}`);
  });
  const reply = parse(text);
  if (status !== 200) {
    const words = [status, reply.error, reply.error_description].filter(Boolean).join(' ');
    const shown = words.replaceAll(client.clientSecret, '***').replaceAll(login, '***').slice(0, 150);
    const remedy = status === 400 || status === 401 ? ". Check the client's id, secret and scope" : '';
    throw new Error(`${endpoint} answered ${shown}${remedy}`);
  }
  if (typeof reply.access_token !== 'string') {
    throw new Error(`${endpoint} answered with no access_token. Check its URL`);
  }
  const lifeMs = Number(reply.expires_in) * 1000;
  return {
    value: reply.access_token,
    extensions: client.extensions,
    expiresAtMs: lifeMs > 0 ? askedAtMs + lifeMs : undefined,
  };
}

/** Follows no redirect, so the secret goes only where the user said. */
async function post({ endpoint, scope, ca }: OidcClient, login: string, signal: AbortSignal) {
  const { request } = endpoint.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const headers = {
    authorization: `Basic ${login}`,
    'content-type': 'application/x-www-form-urlencoded',
    accept: 'application/json',
  };
  const form = new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) });
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(endpoint, { method: 'POST', headers, ca, signal, agent: false }, resolve)
      .on('error', reject)
      .end(form.toString());
  });
  let text = '';
  for await (const chunk of response.setEncoding('utf8')) {
    text += chunk;
    if (text.length > MAX_REPLY_BYTES) throw new Error('its reply is over 1 MiB');
  }
  return { status: response.statusCode, text };
}

/** An error page is seldom JSON, and its status says enough. */
function parse(text: string): Record<string, unknown> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
