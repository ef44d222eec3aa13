import type { Api } from '@millrace/protocol';
import { Backoff } from './backoff';
import { type BrokerNode, type Request, SUSPECT_AFTER_MS } from './broker-node';
import type { Cluster } from './cluster';
import type { Context } from './context';

/** A request that any broker can answer. If one is slow, another is asked too, so a frozen broker delays little. */
export class AnyBrokerRequest<A extends Api> {
  readonly backoff: Backoff;
  readonly #unanswered = new Set<object>();
  #askAnotherAtMs = 0;

  constructor(
    private readonly context: Context,
    private readonly cluster: Cluster,
    private readonly api: A,
    /** Builds one attempt, or returns null to send none. Only the first answer to come is passed on. */
    private readonly prepare: (node: BrokerNode) => Pick<Request<A>, 'body' | 'onResponse'> | null,
  ) {
    this.backoff = new Backoff(context);
  }

  /** Call this on every poll for as long as the answer is wanted. Returns when it next has work. */
  poll(): number {
    const isRepeat = this.#unanswered.size > 0;
    const dueAtMs = Math.max(this.backoff.untilMs, isRepeat ? this.#askAnotherAtMs : 0);
    if (dueAtMs > this.context.nowMs) return dueAtMs;
    const node = this.cluster.chooseNode(!isRepeat);
    if (node) this.#send(node);
    return this.context.ifLater(this.#askAnotherAtMs);
  }

  #send(node: BrokerNode): void {
    const attempt = this.prepare(node);
    if (!attempt) return;
    node.askedAtMs = this.context.nowMs;
    this.#unanswered.add(attempt);
    this.#askAnotherAtMs = this.context.nowMs + SUSPECT_AFTER_MS;
    node.send({
      api: this.api,
      version: node.versionOf(this.api),
      body: attempt.body,
      onResponse: (response) => {
        if (!this.#unanswered.has(attempt)) return;
        this.#unanswered.clear();
        attempt.onResponse?.(response);
      },
      onLost: () => {
        if (this.#unanswered.delete(attempt)) this.backoff.fail();
      },
    });
  }
}
