import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { type BrokerAddress, type Failure, failure, formatAddress, type TlsSecret } from '@millrace/contract';
import type { Api, RequestOf } from '@millrace/protocol';
import type { AddressBook } from './address-book';
import {
  type Circumstances,
  explainError,
  explainHangUp,
  explainSilence,
  isHangUp,
  type Stage,
  type Step,
} from './causes';
import { Channel, type RequestHandlers } from './channel';
import { openTcp, startTls } from './dial';
import { authenticate, type Call, type Capabilities, negotiate, OPENING_VERSIONS } from './handshake';
import { Problem, passing } from './problem';
import type { SaslSource } from './sasl/source';
import type { SecretSource } from './secret-source';

export interface ConnectionOptions {
  clientId: string;
  /** From the name lookup to the end of the login, and again for each re-authentication. */
  connectTimeoutMs: number;
  addressBook: AddressBook;
  ssl?: SecretSource<TlsSecret>;
  sasl?: SaslSource;
}

export interface ConnectionEvents {
  onReady(): void;
  /** Exactly once, never synchronously, and not after `destroy()`. `fatal`: trying again cannot help. */
  onClose(reason: Failure, fatal: boolean): void;
  /** Part of a reply has come, so the broker is not silent, however slow the link is. */
  onReceiving?(): void;
  /** A step of connecting begins, so the one before it has succeeded. After a hang-up, steps may come again. */
  onStep?(step: Step, socket: Socket | undefined): void;
}

interface HeldRequest {
  api: Api;
  version: number;
  body: never;
  handlers: RequestHandlers<Api>;
}

/** A session is renewed at a random point in this part of its life, so that connections take turns. */
const RENEW_FROM_SHARE = 0.8;
const RENEW_SPREAD_SHARE = 0.1;
/** Kafka refuses a second re-authentication within a second. */
const MIN_RENEWAL_GAP_MS = 1050;

/** One connection to one broker. Once ready, it never reconnects, retries or times a request: its owner does. */
export class Connection implements Capabilities {
  /** API key to highest common version. Filled before `onReady`. */
  versions: ReadonlyMap<number, number> = new Map();
  finalizedFeatures: ReadonlyMap<string, number> = new Map();

  readonly #address: BrokerAddress;
  readonly #options: ConnectionOptions;
  readonly #events: ConnectionEvents;
  readonly #ending = new AbortController();
  #destroyed = false;
  #stage: Stage = 'lookup';
  #tls: TlsSecret | undefined;
  /** The IP address that the socket leads to, until a failure is counted against it. */
  #dialled: BrokerAddress | undefined;
  /** The versions of ApiVersions that are left to open with. The first is the one in use. */
  readonly #openingVersions = [...OPENING_VERSIONS];
  #socket: Socket | undefined;
  #channel: Channel | undefined;
  #handshakeBytes = 0;
  #deadline: NodeJS.Timeout | undefined;
  /** Requests that wait for a login to finish. Undefined while they may go straight out. */
  #held: HeldRequest[] | undefined = [];
  #renewAtMs = Infinity;
  #renewedAtMs = -Infinity;

  constructor(address: BrokerAddress, options: ConnectionOptions, events: ConnectionEvents) {
    this.#address = address;
    this.#options = options;
    this.#events = events;
    this.#run(this.#open(), () => events.onReady());
  }

  /** The chunks in `body` are not copied, and must stay unchanged until `onReleased`. */
  request<A extends Api>(api: A, version: number, body: RequestOf<A>, handlers: RequestHandlers<A>): void {
    if (this.#ending.signal.aborted) {
      queueMicrotask(() => handlers.onReleased?.(false));
      return;
    }
    // A broker lets an idle session lapse and be renewed later, so no timer is needed, and none can be late.
    const isDue = this.#renewAtMs !== Infinity && performance.now() >= this.#renewAtMs;
    if (isDue && !this.#held) this.#run(this.#renew());
    if (this.#held) this.#held.push({ api, version, body: body as never, handlers });
    else this.#channel?.send(api, version, body, handlers);
  }

  destroy(): void {
    this.#destroyed = true;
    this.#end();
  }

  /** Runs a handshake, and then sends what it held up. */
  #run(handshake: Promise<void>, onDone?: () => void): void {
    handshake.then(
      () => {
        clearTimeout(this.#deadline);
        if (this.#ending.signal.aborted) return;
        for (const { api, version, body, handlers } of this.#takeHeld()) {
          this.#channel?.send(api, version, body, handlers);
        }
        onDone?.();
      },
      (error) => this.#fail(error instanceof Problem ? error : explainError(error, this.#circumstances())),
    );
  }

  async #open(): Promise<void> {
    const { ssl, sasl, clientId, connectTimeoutMs, addressBook } = this.#options;
    const { signal } = this.#ending;
    // A source has a deadline of its own, whose error names the provider and not the broker.
    this.#tls ??= await ssl?.secret();
    this.#enter('lookup');
    if (!this.#deadline) this.#startDeadline();
    const addresses = await addressBook.lookUp(this.#address);
    this.#enter('tcp');
    const onDial = (address: BrokerAddress): void => {
      this.#blameAddress();
      this.#dialled = address;
    };
    const onData = this.#tls ? undefined : (chunk: Buffer) => this.#channel?.receive(chunk);
    this.#socket = await openTcp(addresses, connectTimeoutMs, signal, onDial, onData);
    if (this.#tls) {
      this.#enter('tls');
      this.#socket = await startTls(this.#socket, this.#address.host, this.#tls.options, signal);
    }
    this.#enter('versions');
    const channel = this.#listen(this.#socket, clientId);
    const capabilities = await negotiate(this.#call, this.#openingVersions[0]);
    ({ versions: this.versions, finalizedFeatures: this.finalizedFeatures } = capabilities);
    // Under TLS 1.3, only a reply shows that the broker has accepted our certificate.
    if (this.#tls) ssl?.accepted(this.#tls, 0);
    if (sasl) await this.#logIn(sasl);
    channel.allowLargeReplies();
    this.#stage = 'firstRequest';
    this.#handshakeBytes = channel.receivedBytes;
  }

  /** Starts again, within the same deadline, at the name's next address and with an older ApiVersions. */
  #reopen(): void {
    this.#socket?.destroy();
    this.#channel = undefined;
    this.#openingVersions.shift();
    this.#blameAddress();
    this.#run(this.#open(), () => this.#events.onReady());
  }

  #blameAddress(): void {
    if (this.#dialled) this.#options.addressBook.markFailed(this.#dialled);
    this.#dialled = undefined;
  }

  async #renew(): Promise<void> {
    this.#held = [];
    this.#renewAtMs = Infinity;
    const pauseMs = this.#renewedAtMs + MIN_RENEWAL_GAP_MS - performance.now();
    if (pauseMs > 0) await sleep(pauseMs, undefined, { signal: this.#ending.signal });
    await this.#logIn(this.#options.sasl as SaslSource);
    this.#renewedAtMs = performance.now();
    this.#stage = 'established';
  }

  async #logIn(source: SaslSource): Promise<void> {
    this.#enter('sasl');
    clearTimeout(this.#deadline);
    const secret = await source.secret();
    this.#ending.signal.throwIfAborted();
    this.#startDeadline();
    const startedAtMs = performance.now();
    const lifetimeMs = await authenticate(this.#call, this, source, secret);
    const share = RENEW_FROM_SHARE + Math.random() * RENEW_SPREAD_SHARE;
    if (lifetimeMs > 0) this.#renewAtMs = startedAtMs + lifetimeMs * share;
  }

  /** If the connection ends first, the promise stays pending and the handshake is garbage. */
  readonly #call: Call = (api, version, body) =>
    new Promise((onResponse) => {
      if (!this.#ending.signal.aborted) this.#channel?.send(api, version, body, { onResponse });
    });

  #listen(socket: Socket, clientId: string): Channel {
    const channel = new Channel(socket, clientId, {
      onProblem: (problem) => this.#fail(problem),
      onReceiving: () => this.#events.onReceiving?.(),
    });
    const onEnd = (error?: Error): void => {
      if (channel !== this.#channel || this.#ending.signal.aborted) return;
      if (error && !isHangUp(error)) this.#fail(explainError(error, this.#circumstances()));
      else if (channel.truncation) this.#fail(channel.truncation);
      else if (this.#stage === 'versions' && this.#openingVersions.length > 1) this.#reopen();
      else this.#fail(explainHangUp(this.#circumstances()));
    };
    socket.on('error', onEnd);
    socket.on('end', () => onEnd()).on('close', () => onEnd());
    this.#channel = channel;
    return channel;
  }

  #enter(step: Step): void {
    // An end between two steps may have missed a socket that had only just opened.
    if (this.#ending.signal.aborted) this.#socket?.destroy();
    this.#ending.signal.throwIfAborted();
    this.#stage = step;
    this.#events.onStep?.(step, this.#socket);
  }

  #startDeadline(): void {
    const { connectTimeoutMs } = this.#options;
    const expire = () => this.#fail(explainSilence(this.#circumstances(), connectTimeoutMs));
    this.#deadline = setTimeout(expire, connectTimeoutMs);
  }

  #circumstances(): Circumstances {
    const tls = this.#tls?.options;
    const isAnswered = this.#channel?.receivedBytes !== this.#handshakeBytes;
    return {
      stage: this.#stage === 'firstRequest' && isAnswered ? 'established' : this.#stage,
      usesTls: tls !== undefined,
      hasClientCertificate: Boolean(tls?.cert ?? tls?.pfx),
      usesSasl: this.#options.sasl !== undefined,
    };
  }

  #takeHeld(): HeldRequest[] {
    const held = this.#held ?? [];
    this.#held = undefined;
    return held;
  }

  /** A failure of TLS may only mean that a certificate has been renewed since its provider was asked. */
  #reconsiderTls(problem: Problem): Problem {
    const { ssl } = this.#options;
    if (!ssl || !this.#tls || (this.#stage !== 'tls' && this.#stage !== 'versions')) return problem;
    if (problem.code !== 'AUTHENTICATION_FAILED') ssl.doubt();
    else if (ssl.refused(this.#tls)) return passing(`${problem.message} Reading the certificates again.`);
    return problem;
  }

  #fail(problem: Problem): void {
    if (this.#ending.signal.aborted) return;
    const { code, message, fatal, kafka } = this.#reconsiderTls(problem);
    const replacement = this.#options.addressBook.replacementFor(this.#address);
    const route = replacement ? ` (at ${formatAddress(replacement)})` : '';
    const reason = {
      ...failure(code, `Broker ${formatAddress(this.#address)}${route}: ${message}`),
      ...kafka,
    };
    this.#end();
    queueMicrotask(() => {
      if (!this.#destroyed) this.#events.onClose(reason, fatal);
    });
  }

  #end(): void {
    // An idle connection that closes says nothing against its address. One that was awaited does.
    if (this.#held || this.#channel?.isBusy) this.#blameAddress();
    this.#dialled = undefined;
    clearTimeout(this.#deadline);
    this.#ending.abort();
    this.#socket?.destroy();
    for (const { handlers } of this.#takeHeld()) queueMicrotask(() => handlers.onReleased?.(false));
  }
}
