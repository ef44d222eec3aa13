// Not simulated: CONCURRENT_TRANSACTIONS. An open transaction is aborted before the reply.
import { InitProducerId } from '@millrace/protocol';
import { defineHandler } from '../handler';

export const initProducerId = defineHandler(InitProducerId, (request, { cluster }) => ({
  reply: { throttleTimeMs: 0, ...cluster.coordinator.initProducerId(request, request.transactionTimeoutMs) },
}));
