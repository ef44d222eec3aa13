// Not simulated: feature flags, and the check of the client's software name.
import { ApiVersions, KafkaError, Produce, type ReplyOf } from '@millrace/protocol';
import { defineHandler, type Handler } from '../handler';
import { fetch } from './fetch';
import { findCoordinator } from './find-coordinator';
import { initProducerId } from './init-producer-id';
import { listOffsets } from './list-offsets';
import { metadata } from './metadata';
import { offsetFetch } from './offset-fetch';
import { produce } from './produce';
import { addOffsetsToTxn, addPartitionsToTxn, endTxn, txnOffsetCommit } from './transactions';

const apiVersions = defineHandler(ApiVersions, ({ clientSoftwareName }, { client }) => {
  client.softwareName = clientSoftwareName;
  return { reply: { errorCode: KafkaError.NONE, apiKeys: servedVersions() } };
});

export const handlers: readonly Handler[] = [
  produce,
  fetch,
  listOffsets,
  metadata,
  findCoordinator,
  apiVersions,
  initProducerId,
  addPartitionsToTxn,
  addOffsetsToTxn,
  endTxn,
  txnOffsetCommit,
  offsetFetch,
];

function servedVersions(): ReplyOf<typeof ApiVersions>['apiKeys'] {
  return handlers.map(({ api }) => ({
    apiKey: api.key,
    // Like Kafka 4, claim Produce 0 without serving it: librdkafka will not compress otherwise.
    minVersion: api.key === Produce.key ? 0 : api.oldestVersion,
    maxVersion: api.maxVersion,
  }));
}

export function tooNewReply(): ReplyOf<typeof ApiVersions> {
  return { errorCode: KafkaError.UNSUPPORTED_VERSION, apiKeys: servedVersions() };
}
