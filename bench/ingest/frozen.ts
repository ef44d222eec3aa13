import { startBroker } from '@millrace/broker';
import { figure, table } from '../lib/format';
import { type Entrant, PARTITIONS } from './entrants';
import { Load } from './load';

const REQUESTS_PER_SECOND = 50;
const LINES = 1000;
const WARM_UP_MS = 3000;
const STEP_SECONDS = 4;
const STEPS = 6;

async function measure({ name, start }: Entrant): Promise<string[]> {
  const broker = await startBroker({ topics: { events: PARTITIONS }, maxBytes: 2 ** 30 });
  const service = await start(broker.address, 'events');
  const [warmUp, load] = [new Load(service.url, LINES), new Load(service.url, LINES)];
  try {
    await warmUp.saturate(4, WARM_UP_MS);
    if (warmUp.acknowledged === 0)
      throw new Error(`${name} does not work. Replies: ${warmUp.describeReplies()}.`);
    broker.faults.pause();
    const sizes = [service.residentBytes()];
    for (let step = 0; step < STEPS; step++) {
      await load.offer(REQUESTS_PER_SECOND, STEP_SECONDS);
      sizes.push(service.residentBytes());
    }
    return [name, ...sizes.map((bytes) => figure(bytes / 1e6)), load.describeReplies()];
  } finally {
    warmUp.close();
    load.close();
    await service.stop();
    await broker.close();
  }
}

/** Each service has a broker of its own. They run side by side, since the load is fixed and light. */
export async function compareFrozen(entrants: Entrant[]): Promise<string> {
  const moments = Array.from({ length: STEPS + 1 }, (_, step) => `${step * STEP_SECONDS} s`);
  const rows = await Promise.all(entrants.map(measure));
  return (
    `${table(['Resident MB after', ...moments, 'Replies by then'], rows)}\n\n` +
    `${REQUESTS_PER_SECOND} requests of ${LINES} events a second, whatever the replies; one run.`
  );
}
