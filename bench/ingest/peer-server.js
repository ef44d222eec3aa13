// The service of examples/ingest on @platformatic/kafka: the same HTTP layer, pool and parser.
import { Piscina } from 'piscina';
import { poolOptions, serve } from '../../examples/ingest/app.js';

const options = poolOptions(new URL('./peer-task.js', import.meta.url));
const pool = new Piscina(process.env.PEER_HEAP_LIMITS ? options : { ...options, resourceLimits: {} });

// This client does not tell a broker's state, so a full pool is always a 429.
await serve(pool, () => ({ brokers: [{ state: 'ready' }] }));
await pool.destroy();
