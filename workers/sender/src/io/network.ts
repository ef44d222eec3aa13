import {
  AddressBook,
  Connection,
  type ConnectionEvents,
  type ConnectionOptions,
  createSaslSource,
  fixedSource,
  ProviderSource,
} from '@millrace/connection';
import {
  adoptNetworkDefaults,
  type BrokerAddress,
  FIRST_SECRET_ID,
  type ProvidedSecret,
  type Secret,
  type SecretOption,
  type SenderData,
  type SenderMessage,
  type ThreadMessage,
  type TlsSecret,
} from '@millrace/contract';

const MAX_CONNECT_MS = 10_000;

type Answer = Extract<ThreadMessage, { kind: 'secret' }>;

/** Opens connections, with the secrets that the creating thread provides. */
export function createNetwork(data: SenderData, postToCreator: (message: SenderMessage) => void) {
  adoptNetworkDefaults(data.networkDefaults);
  const ssl = new RemoteProvider<TlsSecret>('ssl', postToCreator);
  const sasl = new RemoteProvider<ProvidedSecret>('sasl', postToCreator);
  const options: ConnectionOptions = {
    clientId: data.settings.clientId,
    connectTimeoutMs: Math.min(MAX_CONNECT_MS, data.settings.requestTimeoutMs),
    addressBook: new AddressBook(data.addresses),
    ssl:
      data.ssl === 'provided'
        ? new ProviderSource('ssl', ssl.ask, ssl.onAwaited)
        : data.ssl && fixedSource(data.ssl),
    sasl: data.sasl && createSaslSource(data.sasl, sasl.ask, sasl.onAwaited),
  };
  return {
    connect: (address: BrokerAddress, events: ConnectionEvents) => new Connection(address, options, events),
    onSecret: (answer: Answer) => (answer.option === 'ssl' ? ssl : sasl).onAnswer(answer),
  };
}

/** One of the user's functions, which runs on the creating thread. */
class RemoteProvider<S extends Secret> {
  readonly #asked = new Map<number, { resolve(secret: S): void; reject(error: Error): void }>();
  #lastId = FIRST_SECRET_ID - 1;

  constructor(
    private readonly option: SecretOption,
    private readonly post: (message: SenderMessage) => void,
  ) {}

  readonly ask = (): Promise<S> =>
    new Promise((resolve, reject) => {
      this.#asked.set(++this.#lastId, { resolve, reject });
      this.post({ kind: 'askSecret', option: this.option, id: this.#lastId, isAwaited: false });
    });

  readonly onAwaited = (): void =>
    this.post({ kind: 'askSecret', option: this.option, id: this.#lastId, isAwaited: true });

  onAnswer({ id, secret, error }: Answer): void {
    if (secret) this.#asked.get(id)?.resolve(secret as S);
    else this.#asked.get(id)?.reject(new Error(error));
    this.#asked.delete(id);
  }
}
