import { distrust, mismatch, type Problem, passing, tame } from './problem';

// Guesses at why a connection failed. Remedies name the option, and in brackets the command line's property.

/** The steps of connecting, in order. */
export type Step = 'lookup' | 'tcp' | 'tls' | 'versions' | 'sasl';

/** `firstRequest` lasts from the handshake's end to the first reply. */
export type Stage = Step | 'firstRequest' | 'established';

export interface Circumstances {
  stage: Stage;
  usesTls: boolean;
  hasClientCertificate: boolean;
  usesSasl: boolean;
}

type SocketError = NodeJS.ErrnoException & { reason?: string };

const TURN_TLS_ON = 'ssl: true (security.protocol=SSL or SASL_SSL)';
const TURN_TLS_OFF = 'remove ssl (security.protocol=PLAINTEXT or SASL_PLAINTEXT)';
const GIVE_CERTIFICATE = 'ssl.cert and ssl.key (ssl.certificate.location, ssl.key.location)';
const CHECK_PORT = "Check the port: Kafka's is usually 9092.";

const UNKNOWN_AUTHORITY =
  /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|CERT_UNTRUSTED|CERT_SIGNATURE|INVALID_CA/;
const CERTIFICATE_ALERT = /ALERT_(\w*CERTIFICATE\w*|UNKNOWN_CA|ACCESS_DENIED|DECRYPT_ERROR)/;
const NOT_TLS = /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|UNKNOWN_PROTOCOL|RECORD_LAYER_FAILURE/;
const NO_COMMON_TLS = /ALERT_(PROTOCOL_VERSION|HANDSHAKE_FAILURE|INSUFFICIENT_SECURITY)|UNSUPPORTED_PROTOCOL/;

export const isHangUp = ({ code }: SocketError): boolean => code === 'ECONNRESET' || code === 'EPIPE';

export function explainError(error: SocketError, circumstances: Circumstances): Problem {
  const code = error.code ?? '';
  // Deno's refusal has a name and no code.
  if (code === 'ERR_ACCESS_DENIED' || error.name === 'NotCapable') {
    return mismatch('the process has no permission to use the network. Start it with --allow-net.');
  }
  if (circumstances.stage === 'lookup') {
    return passing(`the name lookup failed (${code}). Check the spelling, and this machine's DNS or VPN.`);
  }
  if (circumstances.stage === 'tcp') {
    return code === 'ECONNREFUSED'
      ? passing('the connection was refused (ECONNREFUSED). Check the port, and that the broker is running.')
      : passing(`the host cannot be reached (${code}). Check the address, routes and firewalls.`);
  }
  const tlsProblem = circumstances.stage === 'established' ? undefined : explainTls(error, circumstances);
  if (tlsProblem) return tlsProblem;
  if (isHangUp(error)) return explainHangUp(circumstances);
  return passing(`the connection failed: ${tame(error.reason ?? error.message)}.`);
}

function explainTls(error: SocketError, { stage, hasClientCertificate }: Circumstances): Problem | undefined {
  // An alert met while writing has the code EPROTO, and its reason only in the message.
  const code =
    error.code === 'EPROTO' ? error.message.toUpperCase().replaceAll(' ', '_') : (error.code ?? '');
  if (CERTIFICATE_ALERT.test(code)) {
    return hasClientCertificate
      ? distrust('it refused our client certificate. Use a current one from an authority that it trusts.')
      : distrust(`it requires a client certificate. Set ${GIVE_CERTIFICATE}.`);
  }
  if (stage !== 'tls') return undefined;
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return distrust(
      `its certificate is for another host name (${tame(error.reason ?? error.message)}). ` +
        'Connect by a name in the certificate, and have the broker advertise that name.',
    );
  }
  if (UNKNOWN_AUTHORITY.test(code)) {
    return distrust(
      `its certificate comes from an unknown authority (${code}). ` +
        "Set ssl.ca (ssl.ca.location) to the certificate of the cluster's CA.",
    );
  }
  if (/^(CERT_|CRL_|INVALID_PURPOSE|UNABLE_TO_GET_CRL)/.test(code)) {
    return distrust(`its certificate is not valid (${code}). Renew it, or check this machine's clock.`);
  }
  if (NOT_TLS.test(code)) {
    return mismatch(`it does not speak TLS. ${CHECK_PORT} For a plaintext listener, ${TURN_TLS_OFF}.`);
  }
  if (NO_COMMON_TLS.test(code)) {
    return mismatch(
      `the TLS handshake failed (${tame(error.reason ?? error.message)}). It accepts none of our TLS versions ` +
        `or ciphers, or requires a client certificate: ${GIVE_CERTIFICATE}.`,
    );
  }
  return undefined;
}

/** Kafka answers most mistakes by closing. So does a broker that restarts, hence none of these is fatal. */
export function explainHangUp({ stage, usesTls, hasClientCertificate, usesSasl }: Circumstances): Problem {
  if (stage === 'tls') {
    return passing(
      `it closed the connection during the TLS handshake. The port is probably plaintext: ${TURN_TLS_OFF}, ` +
        "or use the broker's TLS port.",
    );
  }
  if (stage === 'versions') {
    const certificate = hasClientCertificate
      ? 'not trust our client certificate'
      : `require a client certificate: ${GIVE_CERTIFICATE}`;
    const guess = usesTls ? certificate : `expect TLS: ${TURN_TLS_ON}`;
    return passing(`it closed the connection before answering. It may be restarting, or may ${guess}.`);
  }
  if (stage === 'sasl') {
    return passing('it closed the connection during the SASL login. It may be restarting; its log says why.');
  }
  if (stage === 'firstRequest' && !usesSasl) {
    return passing(
      'it closed the connection at the first request. Unless it is restarting, it requires a login: ' +
        'set sasl (security.protocol=SASL_SSL or SASL_PLAINTEXT, and sasl.mechanism).',
    );
  }
  return passing('it closed the connection.');
}

export function explainSilence({ stage, usesTls }: Circumstances, waitedMs: number): Problem {
  const within = `within ${waitedMs} ms`;
  switch (stage) {
    case 'lookup':
      return passing(`the name lookup did not finish ${within}. Check this machine's DNS or VPN.`);
    case 'tcp':
      return passing(`no TCP connection ${within}. Check the address, and firewalls that drop packets.`);
    case 'tls':
      return passing(`no TLS handshake ${within}. The broker is stalled, or the port does not speak TLS.`);
    case 'versions': {
      const tls = usesTls ? '' : ', or expects TLS';
      return passing(`no complete reply ${within}. The broker is stalled, or the port is not Kafka's${tls}.`);
    }
    default:
      return passing(
        `the SASL login did not finish ${within}. The broker, or its login service, is stalled.`,
      );
  }
}

/** `start` is how the peer's first reply begins, which is not how a broker's does. */
export function explainStranger(start: Buffer): Problem {
  const isTlsRecord = (start[0] === 0x15 || start[0] === 0x16) && start[1] === 0x03;
  if (isTlsRecord) return mismatch(`it expects TLS, and we spoke plaintext. Set ${TURN_TLS_ON}.`);
  const text = start.toString('latin1');
  if (/^(HTTP|<)/.test(text)) {
    return mismatch(`it is an HTTP server, such as a REST proxy or a console, not a broker. ${CHECK_PORT}`);
  }
  if (text.startsWith('SSH-')) return mismatch(`it is an SSH server, not a broker. ${CHECK_PORT}`);
  return mismatch(`its reply is not Kafka's protocol (it starts 0x${start.toString('hex')}). ${CHECK_PORT}`);
}

export function explainBadReply(fault: string, guess = 'corrupting replies'): Problem {
  return passing(`${fault}. The broker, or a proxy in front of it, is probably ${guess}.`);
}
