// Not simulated: coordinators spread over the nodes, and consumer groups. A group is known only once a
// transaction has named it, or to millrace, which reads offsets and never joins. Others are refused with the
// error that clients take as final; with any other, some retry until they time out.
import { FindCoordinator, KafkaError } from '@millrace/protocol';
import type { Cluster } from '../cluster';
import { defineHandler } from '../handler';

const TRANSACTION_KEY = 1;
const NO_GROUPS = 'The embedded broker does not simulate consumer groups. Assign partitions directly.';

export const findCoordinator = defineHandler(FindCoordinator, (request, { cluster, version, client }) => {
  const keys = version < 4 ? [request.key] : request.coordinatorKeys;
  const neverJoins = request.keyType === TRANSACTION_KEY || client.softwareName === 'millrace';
  const coordinators = keys.map((key) => ({ key, ...find(cluster, neverJoins, key) }));
  return { reply: { ...coordinators[0], coordinators } };
});

function find(cluster: Cluster, neverJoins: boolean, key: string) {
  if (neverJoins || cluster.coordinator.groups.has(key)) {
    return { errorCode: KafkaError.NONE, errorMessage: null, ...cluster.nodes[0].endpoint };
  }
  cluster.warnOnce(NO_GROUPS);
  const errorCode = KafkaError.GROUP_AUTHORIZATION_FAILED;
  return { errorCode, errorMessage: NO_GROUPS, nodeId: -1, host: '', port: -1 };
}
