import { once } from 'node:events';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApiVersions,
  decodeRequest,
  decodeRequestHeader,
  encodeResponse,
  FrameReader,
  MalformedError,
} from '@millrace/protocol';
import { handlers, tooNewReply } from './apis/api-versions';
import type { Cluster } from './cluster';
import type { BrokerNode } from './node';
import { MAX_REQUEST_BYTES } from './settings';

/** One connection. As in Kafka, requests are served one at a time, and nothing is read meanwhile. */
export class Session {
  private readonly signal: AbortSignal;
  private readonly client = { softwareName: '' };
  private isIgnored = false;

  constructor(
    private readonly socket: Socket,
    private readonly node: BrokerNode,
    private readonly cluster: Cluster,
  ) {
    const closing = new AbortController();
    this.signal = closing.signal;
    socket.once('close', () => closing.abort());
  }

  async serve(): Promise<void> {
    const frames = new FrameReader(MAX_REQUEST_BYTES);
    try {
      for await (const chunk of this.socket) {
        await this.node.running(this.signal);
        for (const frame of frames.push(chunk)) {
          await this.node.running(this.signal);
          if (this.socket.destroyed) return;
          if (!this.isIgnored) await this.answer(frame);
        }
      }
    } catch (error) {
      // Leaving the loop has destroyed the socket. Resets and aborts are a connection's ordinary end.
      const { name, code, syscall } = error as NodeJS.ErrnoException;
      if (name === 'AbortError' || code === 'ERR_STREAM_PREMATURE_CLOSE' || syscall) return;
      if (!(error instanceof MalformedError)) return process.emitWarning(error as Error);
      this.cluster.warnOnce(
        'The embedded broker closed a connection whose request it could not read. It speaks only plain ' +
          'Kafka, without TLS or SASL, and only what is needed to produce and to fetch.',
      );
    }
  }

  private async answer(frame: Buffer): Promise<void> {
    const { apiKey, apiVersion: version, correlationId } = decodeRequestHeader(frame);
    if (apiKey === ApiVersions.key && version > ApiVersions.maxVersion) {
      return this.write(encodeResponse(ApiVersions, 0, correlationId, tooNewReply()));
    }
    const handler = handlers.find(({ api }) => api.key === apiKey);
    if (!handler) throw new MalformedError(`API ${apiKey} is not served.`);

    const { cluster, node, signal, client } = this;
    const request = decodeRequest(handler.api, version, frame);
    const { reply, muteMs, end } = await handler.handle(request, { cluster, node, version, signal, client });
    if (reply) await this.write(encodeResponse(handler.api, version, correlationId, reply));
    if (end === 'cut') this.socket.destroy();
    else if (end === 'ignore') this.isIgnored = true;
    else if (muteMs) await sleep(muteMs, undefined, { signal });
  }

  private async write(chunks: Uint8Array[]): Promise<void> {
    await this.node.running(this.signal);
    if (!this.socket.writable) return;
    this.socket.cork();
    for (const chunk of chunks) this.socket.write(chunk);
    this.socket.uncork();
    if (this.socket.writableNeedDrain) await once(this.socket, 'drain', { signal: this.signal });
  }
}
