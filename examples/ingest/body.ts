import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { Admitted } from './admission.ts';
import { Refusal } from './result.ts';

function gunzip(request: IncomingMessage): Readable {
  const output = createGunzip();
  let packedBytes = 0;
  request.on('data', (chunk: Buffer) => {
    packedBytes += chunk.length;
  });
  // zlib ends in silence at a zero byte after the data, and events may follow that.
  output.on('end', () => {
    if (output.bytesWritten < packedBytes) output.emit('error', new Error('bytes follow its end'));
  });
  return request.pipe(output);
}

function unpacked(request: IncomingMessage): Readable {
  const encoding = request.headers['content-encoding']?.toLowerCase() || 'identity';
  if (encoding === 'identity') return request;
  if (encoding === 'gzip' || encoding === 'x-gzip') return gunzip(request);
  throw new Refusal('UNSUPPORTED_ENCODING', 'The content-encoding must be gzip, or absent.');
}

/** Counts the bytes as they are unpacked, so that a small body which unpacks to gigabytes stops at the limit. */
export function readBody(request: IncomingMessage, maxBytes: number, admitted: Admitted): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const source = unpacked(request);
    const chunks: Buffer[] = [];
    let length = 0;

    function onData(chunk: Buffer): void {
      length += chunk.length;
      try {
        if (length > maxBytes) {
          throw new Refusal('BODY_TOO_LARGE', `The body is over ${maxBytes} bytes, unpacked. Split it.`);
        }
        admitted.take(chunk.length);
        chunks.push(chunk);
      } catch (error) {
        stop(error);
      }
    }

    /** What is left of the request is dropped unread, because a client that is cut off would miss the reply. */
    function stop(error?: unknown): void {
      source.off('data', onData);
      if (source !== request) source.destroy();
      request.unpipe().resume();
      const taken = chunks.splice(0);
      if (error) reject(error);
      else resolve(Buffer.concat(taken));
    }

    const onError = ({ message }: Error): void =>
      stop(
        new Refusal('INVALID_BODY', `The body is cut short, or is not the gzip that it claims: ${message}.`),
      );
    source.on('data', onData).on('end', stop).on('error', onError);
    if (source !== request) request.on('error', onError);
  });
}
