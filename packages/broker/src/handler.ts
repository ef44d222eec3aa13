import type { Api, ReceivedRequestOf, ReplyOf } from '@millrace/protocol';
import type { Cluster } from './cluster';
import type { BrokerNode } from './node';

/** What a handler knows of the connection that a request came on. */
export interface Context {
  readonly cluster: Cluster;
  readonly node: BrokerNode;
  readonly version: number;
  /** What the client has said of itself. */
  readonly client: { softwareName: string };
  /** Aborts when the connection closes. */
  readonly signal: AbortSignal;
}

export interface Outcome<A extends Api> {
  reply?: ReplyOf<A>;
  /** Serve nothing more on the connection for this long. */
  muteMs?: number;
  /** End the connection: by cutting it, or by ignoring it for good. */
  end?: 'cut' | 'ignore';
}

export interface Handler<A extends Api = Api> {
  readonly api: A;
  handle(request: ReceivedRequestOf<A>, context: Context): Outcome<A> | Promise<Outcome<A>>;
}

export function defineHandler<A extends Api>(api: A, handle: Handler<A>['handle']): Handler {
  return { api, handle } as unknown as Handler;
}
