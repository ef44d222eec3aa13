import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';

const HEADERS = ['content-type', 'application/x-ndjson'];

/** Events of about 150 bytes, each with its own key. */
function eventLines(count: number, firstId: number): Buffer {
  const lines = Array.from({ length: count }, (_, index) => {
    const id = firstId + index;
    return JSON.stringify({
      id: `user-${id}`,
      type: ['view', 'click', 'search', 'purchase'][id % 4],
      at: 1_700_000_000_000 + id * 37,
      path: `/products/${(id * 7919) % 100_000}`,
      referrer: 'https://example.com/search',
      durationMs: (id * 31) % 5000,
      mobile: id % 3 === 0,
    });
  });
  return Buffer.from(`${lines.join('\n')}\n`);
}

/**
 * Posts bodies in turn, and counts what the replies say. It shares the cores with the service,
 * so it uses undici's lowest layer, which makes no streams.
 */
export class Load {
  acknowledged = 0;
  readonly statuses = new Map<number, number>();
  readonly latenciesMs: number[] = [];
  readonly #connections: Pool;
  readonly #bodies: Buffer[];
  #posted = 0;

  constructor(
    serviceUrl: string,
    private readonly linesPerRequest: number,
  ) {
    this.#connections = new Pool(serviceUrl);
    this.#bodies = Array.from({ length: 16 }, (_, index) =>
      eventLines(linesPerRequest, index * linesPerRequest),
    );
  }

  /** Each connection posts again as soon as it has a reply. Resolves when the last reply is in. */
  async saturate(connections: number, ms: number): Promise<void> {
    const endMs = performance.now() + ms;
    const connection = async (): Promise<void> => {
      while (performance.now() < endMs) await this.#post();
    };
    await Promise.all(Array.from({ length: connections }, connection));
  }

  /** Posts at a fixed rate whatever the replies do, as independent clients would, and awaits none. */
  async offer(requestsPerSecond: number, seconds: number): Promise<void> {
    const startMs = performance.now();
    for (let index = 0; index < requestsPerSecond * seconds; index++) {
      const waitMs = startMs + (index * 1000) / requestsPerSecond - performance.now();
      if (waitMs > 0) await sleep(waitMs);
      this.#post().catch(() => this.#count(0));
    }
  }

  describeReplies(): string {
    const counts = [...this.statuses]
      .sort()
      .map(([status, count]) => `${count} × ${status || 'broken connection'}`);
    return counts.join(', ') || 'none';
  }

  close(): void {
    void this.#connections.destroy();
  }

  #post(): Promise<void> {
    const body = this.#bodies[this.#posted++ % this.#bodies.length];
    const startMs = performance.now();
    let status = 0;
    return new Promise((resolve, reject) => {
      this.#connections.dispatch(
        { path: '/events', method: 'POST', headers: HEADERS, body },
        {
          // undici knows this kind of handler by this method.
          onRequestStart() {},
          onResponseStart(_controller, statusCode) {
            status = statusCode;
          },
          onResponseData() {},
          onResponseEnd: () => {
            this.#count(status);
            if (status < 300) this.acknowledged += this.linesPerRequest;
            this.latenciesMs.push(performance.now() - startMs);
            resolve();
          },
          onResponseError: (_controller, error) => reject(error),
        },
      );
    });
  }

  #count(status: number): void {
    this.statuses.set(status, (this.statuses.get(status) ?? 0) + 1);
  }
}
