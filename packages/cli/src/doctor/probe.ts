import type { Socket } from 'node:net';
import { Connection, type ConnectionOptions, fixedSource, type Step } from '@millrace/connection';
import { type BrokerAddress, type Failure, failure, type TlsOptions, toError } from '@millrace/contract';
import type { Api, RequestOf, ResponseOf } from '@millrace/protocol';

export type ProbeOptions = Omit<ConnectionOptions, 'ssl'> & { ssl?: TlsOptions };

/** The producer's own connection, with promises. They reject with a `Failure`, and never wait for ever. */
export class Probe {
  readonly ready: Promise<void>;
  readonly connection: Connection;
  /** Whether the failure, if there was one, is certain. */
  isFatal = false;
  readonly #timeoutMs: number;
  /** Ends whichever wait is under way. There is only ever one. */
  #reject: (error: Error) => void = () => {};
  #failure: Error | undefined;

  constructor(
    address: BrokerAddress,
    options: ProbeOptions,
    onStep?: (step: Step, socket: Socket | undefined) => void,
  ) {
    let resolveReady: () => void;
    this.ready = new Promise((resolve, reject) => {
      resolveReady = resolve;
      this.#reject = reject;
    });
    const onClose = (reason: Failure, isFatal: boolean) => {
      // The report's heading names the broker already.
      const message = reason.message.replace(/^Broker .*?: /, '');
      this.isFatal = isFatal;
      this.#failure = toError({ ...reason, message: message[0].toUpperCase() + message.slice(1) });
      this.#reject(this.#failure);
    };
    this.#timeoutMs = options.connectTimeoutMs;
    const ssl = options.ssl && fixedSource({ kind: 'tls', options: options.ssl } as const);
    this.connection = new Connection(
      address,
      { ...options, ssl },
      { onReady: () => resolveReady(), onClose, onStep },
    );
  }

  ask<A extends Api>(api: A, body: RequestOf<A>): Promise<ResponseOf<A>> {
    const version = this.connection.versions.get(api.key);
    if (this.#failure) return Promise.reject(this.#failure);
    if (version === undefined) return Promise.reject(problem(`It has no ${api.name} API that we speak.`));
    let timer: NodeJS.Timeout;
    return new Promise<ResponseOf<A>>((onResponse, reject) => {
      this.#reject = reject;
      const silence = problem(`No reply to ${api.name} within ${this.#timeoutMs} ms. The broker is stalled.`);
      timer = setTimeout(reject, this.#timeoutMs, silence);
      this.connection.request(api, version, body, { onResponse });
    }).finally(() => clearTimeout(timer));
  }
}

const problem = (message: string) => toError(failure('CONNECTION_FAILED', message));

/** Runs `use` on a ready probe, and closes it. */
export async function withProbe<T>(probe: Probe, use: (probe: Probe) => T | Promise<T>): Promise<T> {
  try {
    await probe.ready;
    return await use(probe);
  } finally {
    probe.connection.destroy();
  }
}
