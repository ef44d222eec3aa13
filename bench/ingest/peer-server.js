// The service of examples/ingest on @platformatic/kafka: the same HTTP layer, pool and parser.
import { Piscina } from 'piscina';
import { createApp, poolOptions, serve } from '../../examples/ingest/app.ts';

const pool = new Piscina(poolOptions(new URL('./peer-task.js', import.meta.url)));
await serve(createApp(pool));
await pool.destroy();
