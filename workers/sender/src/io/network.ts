import {
  AddressBook,
  Connection,
  createSaslSource,
  fixedSource,
  type SaslSource,
} from '@millrace/connection';
import {
  type BrokerAddress,
  FIRST_SECRET_ID,
  type ProvidedSecret,
  type SenderData,
  type ThreadMessage,
} from '@millrace/contract';
import type { BrokerConnection, ConnectionEvents } from '../core/environment';

const MAX_CONNECT_MS = 10_000;

/** Opens connections, with the secrets that the creating thread provides. */
export class Network {
  readonly #addressBook = new AddressBook();
  readonly #sasl: SaslSource | undefined;
  readonly #asked = new Map<number, { resolve(secret: ProvidedSecret): void; reject(error: Error): void }>();
  #lastId = FIRST_SECRET_ID - 1;

  constructor(
    private readonly data: SenderData,
    askCreator: (id: number, isAwaited: boolean) => void,
  ) {
    const ask = (): Promise<ProvidedSecret> =>
      new Promise((resolve, reject) => {
        this.#asked.set(++this.#lastId, { resolve, reject });
        askCreator(this.#lastId, false);
      });
    this.#sasl = data.sasl && createSaslSource(data.sasl, ask, () => askCreator(this.#lastId, true));
  }

  connect(address: BrokerAddress, events: ConnectionEvents): BrokerConnection {
    const { clientId, requestTimeoutMs } = this.data.settings;
    const connectTimeoutMs = Math.min(MAX_CONNECT_MS, requestTimeoutMs);
    return new Connection(
      address,
      {
        clientId,
        connectTimeoutMs,
        addressBook: this.#addressBook,
        ssl: this.data.ssl && fixedSource(this.data.ssl),
        sasl: this.#sasl,
      },
      events,
    );
  }

  onSecret({ id, secret, error }: Extract<ThreadMessage, { kind: 'secret' }>): void {
    if (secret) this.#asked.get(id)?.resolve(secret);
    else this.#asked.get(id)?.reject(new Error(error));
    this.#asked.delete(id);
  }
}
