const PROBE_TIMEOUT_MS = 2000;

/** A new delivery shows that the cluster answers. When there is none, a broker is asked. */
export function healthCheckOf(producer) {
  let deliveredBefore = 0;
  return async function isHealthy() {
    const { state, records, spool } = producer.stats();
    const isDelivering = records.delivered > deliveredBefore;
    deliveredBefore = records.delivered;
    if (state !== 'running') return false;
    if (isDelivering) return true;
    try {
      // With a spool the service works for as long as the disk takes records, whether Kafka is up or not.
      await producer[spool ? 'persist' : 'connect']({ timeoutMs: PROBE_TIMEOUT_MS });
      return true;
    } catch {
      return false;
    }
  };
}
