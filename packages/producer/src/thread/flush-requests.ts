import type { Failure, Request } from '@millrace/contract';
import type { SenderLink } from './sender-link';

type FlushRequest = Extract<Request, { kind: 'flush' | 'persist' }>;
type Done = (failure: Failure | null) => void;

interface Asked {
  readonly request: FlushRequest;
  /** The sender's count of sweeps, from before the request was posted. */
  readonly sweeps: number;
  readonly callers: Set<Done>;
  /** It is set once the request has been posted. */
  withdraw?: () => void;
}

const isSame = (one: FlushRequest, other: FlushRequest): boolean =>
  one.kind === other.kind && one.topic === other.topic && one.failuresAtCall === other.failuresAtCall;

/**
 * Asks the sender for flushes. A request covers all that is in the deques when the sender next sweeps them, so until
 * then an equal call shares it. No call is put off to share one, because it would then wait for later records.
 */
export class FlushRequests {
  #last: Asked | null = null;

  constructor(private readonly link: SenderLink) {}

  /** Returns a way to leave. The request is withdrawn once nobody awaits it. */
  ask(request: FlushRequest, done: Done): () => void {
    const sweeps = this.link.writer.countSweeps();
    const last = this.#last;
    const mayShare =
      last?.withdraw && last.callers.size > 0 && last.sweeps === sweeps && isSame(last.request, request);
    const asked: Asked = mayShare ? last : { request, sweeps, callers: new Set() };
    const { callers } = asked;
    callers.add(done);
    if (!mayShare) this.#post(asked);
    return () => {
      if (callers.delete(done) && callers.size === 0) asked.withdraw?.();
    };
  }

  #post(asked: Asked): void {
    const { request, callers } = asked;
    this.#last = asked;
    asked.withdraw = this.link.ask(request, (failure) => {
      for (const done of callers) if (callers.delete(done)) done(failure);
    });
  }
}
