// A program that exits while its batches are being compressed.
import { createProducer } from 'millrace';
import { messageOf } from './messages';

const { topic, count, ...options } = JSON.parse(process.argv[2]);
const target = createProducer(options).topic(topic);
// The codec is loaded, and the broker known, once this has been delivered.
await target.send(messageOf(0, 0));
for (let number = 1; number < count; number++) target.appendSync(messageOf(0, number));
process.exit(7);
