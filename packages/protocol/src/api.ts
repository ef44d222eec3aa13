import { type Shape, type StructInput, type StructValue, struct } from './struct';
import type { WireType } from './wire-types';

interface ApiVersionRange {
  readonly key: number;
  readonly name: string;
  /** The producer speaks `minVersion` to `maxVersion`. */
  readonly minVersion: number;
  readonly maxVersion: number;
  readonly flexibleFrom: number;
}

export interface Api<
  Request extends WireType<unknown, never> = WireType<unknown, never>,
  Response extends WireType<unknown, never> = WireType<unknown, never>,
> extends ApiVersionRange {
  /** The oldest version that the schema describes. The embedded broker serves older clients from here. */
  readonly oldestVersion: number;
  readonly request: Request;
  readonly response: Response;
}

/** What a client encodes: fields that only some versions carry are optional. */
export type RequestOf<A extends Api> = Parameters<A['request']['write']>[1];
/** What a client decodes: every field is there. */
export type ResponseOf<A extends Api> = ReturnType<A['response']['read']>;
/** What a server decodes. */
export type ReceivedRequestOf<A extends Api> = ReturnType<A['request']['read']>;
/** What a server encodes. */
export type ReplyOf<A extends Api> = Parameters<A['response']['write']>[1];

type Message<S extends Shape> = WireType<StructValue<S>, StructInput<S>>;

export function defineApi<Request extends Shape, Response extends Shape>(
  spec: ApiVersionRange & { oldestVersion?: number; request: Request; response: Response },
): Api<Message<Request>, Message<Response>> {
  const { request, response } = spec;
  return { oldestVersion: spec.minVersion, ...spec, request: struct(request), response: struct(response) };
}
