import {
  type Failure,
  FIRST_SECRET_ID,
  failure,
  providerOption,
  type Secret,
  type SecretOption,
  type SecretProvider,
  type Security,
  type ThreadMessage,
} from '@millrace/contract';
import { reasonOf } from '../send/fields';

type Answer = { id: number; secret?: Secret; error?: string };

/** Runs the user's functions for certificates, tokens and passwords, for the sender, on the creating thread. */
export class Providers {
  readonly #byOption = new Map<SecretOption, Provider>();

  constructor({ sslProvider, sasl, provider }: Security, post: (message: ThreadMessage) => void) {
    const add = (option: SecretOption, name: string, provide: SecretProvider<Secret>) =>
      this.#byOption.set(
        option,
        new Provider(name, provide, (answer) => post({ kind: 'secret', option, ...answer })),
      );
    if (sslProvider) add('ssl', 'ssl', sslProvider);
    if (sasl && provider) add('sasl', providerOption(sasl.mechanism), provider);
  }

  /** Set while a connection waits for a promise, which cannot settle as long as this thread blocks. */
  get deadlock(): Failure | null {
    const awaited = [...this.#byOption.values()].find(({ isAwaited }) => isAwaited);
    if (!awaited) return null;
    return failure(
      'PROVIDER_BLOCKED',
      `A connection needs ${awaited.name}, whose promise cannot settle while this call blocks its thread. ` +
        'Await connect() or flush() first, block on another thread, or have the provider return without a promise.',
    );
  }

  ask(option: SecretOption, id: number, isAwaited: boolean): void {
    this.#byOption.get(option)?.ask(id, isAwaited);
  }
}

class Provider {
  #askedId = 0;
  /** Any answer serves every question up to this one. */
  #answeredId = 0;
  /** The last question that a connection could not do without. */
  #awaitedId = 0;

  constructor(
    readonly name: string,
    private readonly provide: SecretProvider<Secret>,
    private readonly post: (answer: Answer) => void,
  ) {
    // The sender takes a while to start, and by then this thread may be busy.
    queueMicrotask(() => this.ask(FIRST_SECRET_ID, false));
  }

  get isAwaited(): boolean {
    return this.#awaitedId > this.#answeredId;
  }

  /** A provider that returns no promise is answered at once, so it also serves a thread that blocks. */
  ask(id: number, isAwaited: boolean): void {
    if (isAwaited) this.#awaitedId = id;
    if (id <= this.#askedId) return;
    this.#askedId = id;
    const give = (secret: Secret): void => this.#answer({ id, secret });
    const fail = (error: unknown): void => this.#answer({ id, error: reasonOf(error) });
    try {
      const result = this.provide();
      if (result instanceof Promise) result.then(give, fail);
      else give(result);
    } catch (error) {
      fail(error);
    }
  }

  #answer(answer: Answer): void {
    this.#answeredId = this.#askedId;
    this.post(answer);
  }
}
