import { MAX_TIMER_MS, type Secret } from '@millrace/contract';
import { passing, tame } from './problem';

/** Where a producer's connections get a password, a token or their TLS options. One source serves them all. */
export interface SecretSource<S extends Secret> {
  /** Settles within the provider's timeout, and at once if a usable secret is at hand. */
  secret(): Promise<S>;
  /** A broker took `secret`, for a session of `lifetimeMs` (0: for ever). */
  accepted(secret: S, lifetimeMs: number): void;
  /** A broker refused `secret`. Returns whether another try, with a new one, may succeed. */
  refused(secret: S): boolean;
  /** A broker hung up where it might have refused the secret, so it is worth asking for a new one. */
  doubt(): void;
  close(): void;
}

/** A secret that was given as a value, and so never changes. */
export function fixedSource<S extends Secret>(secret: S): SecretSource<S> {
  return { secret: async () => secret, accepted() {}, refused: () => false, doubt() {}, close() {} };
}

/** An answer that comes later is still used: the timeout only says why connections are waiting. */
export const PROVIDER_TIMEOUT_MS = 5000;
/** Before connections renew their sessions, so that they find the next token waiting. */
const REFRESH_AT_SHARE = 0.7;
const REFRESH_MS = 300_000;
const DOUBT_PAUSE_MS = 1000;
const MIN_PAUSE_MS = 250;
const MAX_RETRY_PAUSE_MS = 10_000;

/** Keeps the last answer of a user's provider, and asks again before it expires. */
export class ProviderSource<S extends Secret> implements SecretSource<S> {
  readonly #option: string;
  readonly #ask: () => S | Promise<S>;
  readonly #onAwaited: () => void;
  #cached: { secret: S; expiresAtMs: number } | undefined;
  /** Secrets fetched because of a refusal, and not accepted since. Their refusal is final. */
  readonly #secondTries = new WeakSet<S>();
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

  /**
   * `ask` runs the provider, which messages call `option`, on the creating thread.
   * `onAwaited` says that a connection has begun to wait for the answer to the last `ask`.
   */
  constructor(option: string, ask: () => S | Promise<S>, onAwaited = (): void => {}) {
    this.#option = option;
    this.#ask = ask;
    this.#onAwaited = onAwaited;
    this.#fetch();
  }

  async secret(): Promise<S> {
    if (this.#cached && Date.now() >= this.#cached.expiresAtMs) this.#cached = undefined;
    // After a failure only the timer asks again, so that reconnecting cannot hammer the provider.
    if (!this.#cached && !this.#trouble) this.#fetch();
    if (!this.#cached && this.#waiters?.length === 0) this.#onAwaited();
    if (!this.#cached && this.#waiters) await new Promise<void>((wake) => this.#waiters?.push(wake));
    if (!this.#cached) throw passing(this.#trouble ?? 'the producer is closed.');
    return this.#cached.secret;
  }

  accepted(secret: S, lifetimeMs: number): void {
    this.#secondTries.delete(secret);
    if (secret !== this.#cached?.secret || this.#waiters || lifetimeMs === 0) return;
    // The session's end is the only sign of when an opaque token ends.
    const isUndatedToken = secret.kind === 'token' && this.#cached.expiresAtMs === Infinity;
    const pauseMs = lifetimeMs * REFRESH_AT_SHARE;
    if (isUndatedToken && Date.now() + pauseMs < this.#timerDueMs) this.#after(pauseMs, () => this.#fetch());
  }

  refused(secret: S): boolean {
    if (secret === this.#cached?.secret) {
      this.#cached = undefined;
      this.#lastWasRefused = true;
    }
    return !this.#secondTries.has(secret);
  }

  doubt(): void {
    const isSooner = Date.now() + DOUBT_PAUSE_MS < this.#timerDueMs;
    if (isSooner && !this.#waiters && !this.#trouble) this.#after(DOUBT_PAUSE_MS, () => this.#fetch());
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
    const name = this.#option;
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

  #keep(secret: S): void {
    if (this.#closed) return;
    const nowMs = Date.now();
    // A secret that looks expired on arrival may only show that our clock is wrong. The broker judges it.
    const statedMs = secret.kind === 'password' ? 0 : (secret.expiresAtMs ?? 0);
    const expiresAtMs = statedMs > nowMs ? statedMs : Infinity;
    this.#cached = { secret, expiresAtMs };
    if (this.#lastWasRefused) this.#secondTries.add(secret);
    this.#lastWasRefused = false;
    this.#trouble = undefined;
    this.#retryPauseMs = MIN_PAUSE_MS;
    // A token costs a request to its issuer. The others may be replaced long before they expire.
    const isDatedToken = secret.kind === 'token' && expiresAtMs !== Infinity;
    const pauseMs = Math.min((expiresAtMs - nowMs) * REFRESH_AT_SHARE, isDatedToken ? Infinity : REFRESH_MS);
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
