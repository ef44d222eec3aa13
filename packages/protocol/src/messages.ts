import type { Api, ReceivedRequestOf, ReplyOf, RequestOf, ResponseOf } from './api';
import { ApiVersions } from './apis/api-versions';
import { SIZE_PREFIX_BYTES } from './frame-reader';
import { KafkaError } from './kafka-errors';
import { MalformedError, Reader } from './reader';
import { struct } from './struct';
import { type Dialect, int16, int32, string } from './wire-types';
import { byteLengthOf, Writer } from './writer';

const RequestHeader = struct({
  apiKey: int16,
  apiVersion: int16,
  correlationId: int32,
  clientId: string.orNull,
});
export type RequestHeader = ReturnType<typeof RequestHeader.read>;

/** The client id keeps its int16 length even in flexible versions. */
const CLASSIC: Dialect = { version: 0, flexible: false };
/** In flexible versions, a header ends with tagged fields. We know none of them. */
const HeaderTags = struct({});
const NO_TAGS = 0;

function dialectOf(api: Api, version: number): Dialect {
  if (!(version >= api.oldestVersion && version <= api.maxVersion)) {
    throw new MalformedError(
      `${api.name} has versions ${api.oldestVersion} to ${api.maxVersion}, not ${version}.`,
    );
  }
  return { version, flexible: version >= api.flexibleFrom };
}

/** A client reads the ApiVersions reply before it knows what the broker speaks, so that header never changes. */
const hasResponseTags = (api: Api): boolean => api.key !== ApiVersions.key;

function startFrame(): Writer {
  const writer = new Writer();
  writer.int32(0);
  return writer;
}

function finishFrame(writer: Writer): Uint8Array[] {
  const chunks = writer.finish();
  (chunks[0] as Buffer).writeInt32BE(byteLengthOf(chunks) - SIZE_PREFIX_BYTES, 0);
  return chunks;
}

/** The size-prefixed frame. The large chunks of a `records` field are in the result by reference. */
export function encodeRequest<A extends Api>(
  api: A,
  version: number,
  correlationId: number,
  clientId: string | null,
  body: RequestOf<A>,
): Uint8Array[] {
  const dialect = dialectOf(api, version);
  const writer = startFrame();
  RequestHeader.write(writer, { apiKey: api.key, apiVersion: version, correlationId, clientId }, CLASSIC);
  if (dialect.flexible) writer.int8(NO_TAGS);
  api.request.write(writer, body, dialect);
  return finishFrame(writer);
}

/** Like every decoder here, this takes a frame without its size prefix. */
export function readCorrelationId(responseFrame: Buffer): number {
  return new Reader(responseFrame).int32();
}

/** Bytes after the last known field are ignored, as Kafka's own client ignores them. */
export function decodeResponse<A extends Api>(api: A, version: number, frame: Buffer): ResponseOf<A> {
  const dialect = dialectOf(api, version);
  const reader = new Reader(frame);
  reader.int32();
  if (hasResponseTags(api)) HeaderTags.read(reader, dialect);
  else if (new Reader(frame.subarray(4)).int16() === KafkaError.UNSUPPORTED_VERSION) {
    return readVersionRefusal(reader) as ResponseOf<A>;
  }
  return api.response.read(reader, dialect) as ResponseOf<A>;
}

/** Kafka refuses in the layout of version 0. librdkafka's mock cluster does not, and then only the code counts. */
function readVersionRefusal(reader: Reader): ResponseOf<typeof ApiVersions> {
  try {
    return ApiVersions.response.read(reader, CLASSIC);
  } catch (error) {
    if (!(error instanceof MalformedError)) throw error;
    return { ...ApiVersions.response.zero(), errorCode: KafkaError.UNSUPPORTED_VERSION };
  }
}

export function decodeRequestHeader(frame: Buffer): RequestHeader {
  return RequestHeader.read(new Reader(frame), CLASSIC);
}

/** Takes the whole frame, header included. */
export function decodeRequest<A extends Api>(api: A, version: number, frame: Buffer): ReceivedRequestOf<A> {
  const dialect = dialectOf(api, version);
  const reader = new Reader(frame);
  RequestHeader.read(reader, CLASSIC);
  HeaderTags.read(reader, dialect);
  return api.request.read(reader, dialect) as ReceivedRequestOf<A>;
}

/** The size-prefixed frame. To refuse an ApiVersions request as too new, pass version 0. */
export function encodeResponse<A extends Api>(
  api: A,
  version: number,
  correlationId: number,
  body: ReplyOf<A>,
): Uint8Array[] {
  const dialect = dialectOf(api, version);
  const writer = startFrame();
  writer.int32(correlationId);
  if (dialect.flexible && hasResponseTags(api)) writer.int8(NO_TAGS);
  api.response.write(writer, body, dialect);
  return finishFrame(writer);
}
