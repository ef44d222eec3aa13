import {
  MAX_TIMER_MS,
  type ProvidedSecret,
  providerOption,
  type SaslConfig,
  type SecretProvider,
} from '@millrace/contract';
import { passing, tame } from '../problem';
import type { Login } from './mechanisms';

/** Where a producer's connections get their secret. One source serves them all. */
export interface SaslSource extends Login {
  /** Settles within the provider's timeout, and at once if a usable secret is at hand. */
  secret(): Promise<ProvidedSecret>;
  /** A broker took `secret`, for a session of `lifetimeMs` (0: for ever). */
  accepted(secret: ProvidedSecret, lifetimeMs: number): void;
  /** A broker refused `secret`. Returns whether another try, with a new one, may succeed. */
  refused(secret: ProvidedSecret): boolean;
  close(): void;
}

/** An answer that comes later is still used: the timeout only says why connections are waiting. */
export const PROVIDER_TIMEOUT_MS = 5000;
/** Before connections renew their sessions, so that they find the next token waiting. */
const REFRESH_AT_SHARE = 0.7;
const REFRESH_UNDATED_MS = 300_000;
const MIN_PAUSE_MS = 250;
const MAX_RETRY_PAUSE_MS = 10_000;

/**
 * `ask` runs the user's provider on the creating thread. It is not called if `config` holds the secret.
 * `onAwaited` says that a connection has begun to wait for the answer to the last `ask`.
 */
export function createSaslSource(
  config: SaslConfig,
  ask: SecretProvider,
  onAwaited = (): void => {},
): SaslSource {
  const { secret, ...login } = config;
  if (!secret) return new ProviderSource(login, ask, onAwaited);
  return { ...login, secret: async () => secret, accepted() {}, refused: () => false, close() {} };
}

class ProviderSource implements SaslSource {
  readonly mechanism: Login['mechanism'];
  readonly authorizationIdentity: string | undefined;
  readonly #ask: SecretProvider;
  readonly #onAwaited: () => void;
  #cached: { secret: ProvidedSecret; expiresAtMs: number } | undefined;
  /** Secrets fetched because of a refusal, and not accepted since. Their refusal is final. */
  readonly #secondTries = new WeakSet<ProvidedSecret>();
  #lastWasRefused = false;
  /** Who waits for the question now out. Undefined while there is none. */
  #waiters: (() => void)[] | undefined;
  /** Why the last question failed, until one succeeds. */
  #trouble: string | undefined;
  #retryPauseMs = MIN_PAUSE_MS;
  /** Either the timeout of the question now out, or the time of the next. */
  #timer: NodeJS.Timeout | undefined;
  #timerDueMs = 0;
  #closed = false;

  constructor(login: Login, ask: SecretProvider, onAwaited: () => void) {
    this.mechanism = login.mechanism;
    this.authorizationIdentity = login.authorizationIdentity;
    this.#ask = ask;
    this.#onAwaited = onAwaited;
    this.#fetch();
  }

  async secret(): Promise<ProvidedSecret> {
    if (this.#cached && Date.now() >= this.#cached.expiresAtMs) this.#cached = undefined;
    // After a failure only the timer asks again, so that reconnecting cannot hammer the provider.
    if (!this.#cached && !this.#trouble) this.#fetch();
    if (!this.#cached && this.#waiters?.length === 0) this.#onAwaited();
    if (!this.#cached && this.#waiters) await new Promise<void>((wake) => this.#waiters?.push(wake));
    if (!this.#cached) throw passing(this.#trouble ?? 'the producer is closed.');
    return this.#cached.secret;
  }

  accepted(secret: ProvidedSecret, lifetimeMs: number): void {
    this.#secondTries.delete(secret);
    if (secret !== this.#cached?.secret || this.#waiters || lifetimeMs === 0) return;
    // The session's end is the only sign of when an opaque token ends.
    const isUndatedToken = secret.kind === 'token' && this.#cached.expiresAtMs === Infinity;
    const pauseMs = lifetimeMs * REFRESH_AT_SHARE;
    if (isUndatedToken && Date.now() + pauseMs < this.#timerDueMs) this.#after(pauseMs, () => this.#fetch());
  }

  refused(secret: ProvidedSecret): boolean {
    if (secret === this.#cached?.secret) {
      this.#cached = undefined;
      this.#lastWasRefused = true;
    }
    return !this.#secondTries.has(secret);
  }

  close(): void {
    this.#closed = true;
    this.#cached = undefined;
    clearTimeout(this.#timer);
    this.#wakeWaiters();
  }

  async #fetch(): Promise<void> {
    if (this.#closed || this.#waiters) return;
    const question: (() => void)[] = [];
    this.#waiters = question;
    const name = providerOption(this.mechanism);
    this.#after(PROVIDER_TIMEOUT_MS, () =>
      this.#fail(
        `${name} gave no answer within ${PROVIDER_TIMEOUT_MS} ms. Either it hangs, or the thread that created ` +
          'the producer, where it runs, is busy or blocked. It will be called again.',
      ),
    );
    try {
      this.#keep(await this.#ask());
    } catch (error) {
      const reason = tame(String((error as Error | undefined)?.message ?? error));
      if (this.#waiters === question) this.#fail(`${name} failed: ${reason}. It will be called again.`);
    }
  }

  #keep(secret: ProvidedSecret): void {
    if (this.#closed) return;
    const nowMs = Date.now();
    // A token that looks expired on arrival may only show that our clock is wrong. The broker judges it.
    const statedMs = secret.kind === 'token' ? (secret.expiresAtMs ?? 0) : 0;
    const expiresAtMs = statedMs > nowMs ? statedMs : Infinity;
    this.#cached = { secret, expiresAtMs };
    if (this.#lastWasRefused) this.#secondTries.add(secret);
    this.#lastWasRefused = false;
    this.#trouble = undefined;
    this.#retryPauseMs = MIN_PAUSE_MS;
    const pauseMs = expiresAtMs === Infinity ? REFRESH_UNDATED_MS : (expiresAtMs - nowMs) * REFRESH_AT_SHARE;
    this.#after(pauseMs, () => this.#fetch());
    this.#wakeWaiters();
  }

  #fail(trouble: string): void {
    this.#trouble = trouble;
    this.#after(this.#retryPauseMs, () => this.#fetch());
    this.#retryPauseMs = Math.min(this.#retryPauseMs * 2, MAX_RETRY_PAUSE_MS);
    this.#wakeWaiters();
  }

  #wakeWaiters(): void {
    for (const wake of this.#waiters ?? []) wake();
    this.#waiters = undefined;
  }

  #after(wantedMs: number, act: () => void): void {
    const pauseMs = Math.min(Math.max(wantedMs, MIN_PAUSE_MS), MAX_TIMER_MS);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(act, pauseMs).unref();
    this.#timerDueMs = Date.now() + pauseMs;
  }
}
