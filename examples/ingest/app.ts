import { once } from 'node:events';
import Fastify, { type FastifyInstance, type FastifyRequest } from 'fastify';
import type { Piscina } from 'piscina';
import { admissionOf } from './admission.ts';
import { readBody } from './body.ts';
import { type Failure, failureOf, Refusal, type Result } from './result.ts';
import { settings } from './settings.ts';

export interface Task {
  topic: string;
  body: Uint8Array;
}

type Post = FastifyRequest<{ Params: { tenant?: string } }>;

const UPLOAD_TIMEOUT_MS = 120_000;

const STATUS_BY_CODE: Record<string, number> = {
  INVALID_BODY: 400,
  UNKNOWN_TENANT: 404,
  BODY_TOO_LARGE: 413,
  RECORD_TOO_LARGE: 413,
  UNSUPPORTED_ENCODING: 415,
  BUFFER_FULL: 429,
};

function statusOf({ code, written }: Failure): number {
  const status = STATUS_BY_CODE[code] ?? 503;
  // A 429 promises that a retry writes nothing twice.
  return status === 429 && written !== 'no' ? 503 : status;
}

function topicOf(tenant: string | undefined): string {
  if (tenant === undefined) return settings.topic;
  if (settings.tenants.includes(tenant)) return `${settings.topic}.${tenant}`;
  throw new Refusal('UNKNOWN_TENANT', 'There is no such tenant. The service lists its tenants in TENANTS.');
}

export function poolOptions(taskUrl: URL) {
  return {
    filename: taskUrl.href,
    minThreads: settings.threads,
    maxThreads: settings.threads,
    // A task spends most of its time waiting, and one that waits must not keep out another tenant's.
    concurrentTasksPerWorker: 2 ** 20,
  };
}

export function createApp(pool: Piscina<Task, Result>): FastifyInstance {
  const app = Fastify({ requestTimeout: UPLOAD_TIMEOUT_MS, routerOptions: { ignoreTrailingSlash: true } });
  const admit = admissionOf(settings.admittedBytes);

  async function ingest(request: Post): Promise<Result> {
    const topic = topicOf(request.params.tenant);
    const admitted = admit(topic);
    try {
      const body = await readBody(request.raw, settings.maxBodyBytes, admitted);
      // Small Buffers share their memory with others, so only large ones can be moved instead of copied.
      const ownsMemory = body.length > 0 && body.length === body.buffer.byteLength;
      return await pool.run(
        { topic, body },
        { transferList: ownsMemory ? [body.buffer as ArrayBuffer] : [] },
      );
    } finally {
      admitted.release();
    }
  }

  // The handler reads the body as bytes, and parsing is the pool's work.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/x-ndjson', (_request, _body, done) => done(null));

  app.post('/events/:tenant?', async (request: Post, reply) => {
    const result = await ingest(request).catch(failureOf);
    // An idle connection that is kept alive would hold the shutdown up.
    if (!app.server.listening) reply.header('connection', 'close');
    const status = 'code' in result ? statusOf(result) : 202;
    if (status === 429 || status === 503) reply.header('retry-after', '1');
    return reply.code(status).send(result);
  });
  return app;
}

/** Serves until SIGTERM or SIGINT, and resolves once every request already taken has its reply. */
export async function serve(app: FastifyInstance): Promise<void> {
  const stopSignal = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  console.log(`Listening on ${await app.listen({ host: settings.address, port: settings.port })}`);
  await stopSignal;
  console.log('Draining');
  await app.close();
}
