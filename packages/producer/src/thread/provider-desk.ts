import {
  type Failure,
  FIRST_SECRET_ID,
  failure,
  type ProvidedSecret,
  providerOption,
  type SaslMechanism,
  type SecretProvider,
  type ThreadMessage,
} from '@millrace/contract';
import { reasonOf } from '../send/fields';

/** Runs the user's token or credentials provider for the sender, on the creating thread. */
export class ProviderDesk {
  #askedId = 0;
  /** Any answer serves every question up to this one. */
  #answeredId = 0;
  /** The last question that a connection could not do without. */
  #awaitedId = 0;

  constructor(
    private readonly provider: SecretProvider,
    private readonly mechanism: SaslMechanism,
    private readonly post: (message: ThreadMessage) => void,
  ) {
    // The sender takes a while to start, and by then this thread may be busy.
    queueMicrotask(() => this.ask(FIRST_SECRET_ID, false));
  }

  /** Set while a connection waits for a promise, which cannot settle as long as this thread blocks. */
  get deadlock(): Failure | null {
    if (this.#awaitedId <= this.#answeredId) return null;
    return failure(
      'PROVIDER_BLOCKED',
      `The login needs ${providerOption(this.mechanism)}, whose promise cannot settle while this call blocks its thread. ` +
        'Await connect() or flush() first, block on another thread, or have the provider return without a promise.',
    );
  }

  /** A provider that returns no promise is answered at once, so it also serves a thread that blocks. */
  ask(id: number, isAwaited: boolean): void {
    if (isAwaited) this.#awaitedId = id;
    if (id <= this.#askedId) return;
    this.#askedId = id;
    const give = (secret: ProvidedSecret): void => this.#answer({ kind: 'secret', id, secret });
    const fail = (error: unknown): void => this.#answer({ kind: 'secret', id, error: reasonOf(error) });
    try {
      const result = this.provider();
      if (result instanceof Promise) result.then(give, fail);
      else give(result);
    } catch (error) {
      fail(error);
    }
  }

  #answer(message: ThreadMessage): void {
    this.#answeredId = this.#askedId;
    this.post(message);
  }
}
