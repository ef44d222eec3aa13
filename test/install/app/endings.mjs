// Ends in the way that it is told to, while a record lingers in the buffer.
import { createProducer } from 'millrace';

const [brokers, topic, ending] = process.argv.slice(2);
const producer = createProducer({ brokers, lingerMs: ending === 'return' ? 100 : 60_000 });
await producer.connect();
producer.topic(topic).tryAppend({ value: ending });

if (ending === 'exit') process.exit();
if (ending === 'throw') {
  setTimeout(() => {
    throw new Error('Thrown on purpose.');
  });
}
