// Sends the lines of a file through a synced spool, as a small log shipper would.
import { open } from 'node:fs/promises';
import { createProducer } from 'millrace';

const BLOCK_BYTES = 1 << 20;
const LINE_FEED = 10;

const [brokers, topicName, directory, path] = process.argv.slice(2);
const producer = createProducer({ brokers, spool: { directory } });
const topic = producer.topic(topicName);
const file = await open(path);
const lines = {
  source: Buffer.alloc(BLOCK_BYTES),
  starts: new Int32Array(BLOCK_BYTES),
  ends: new Int32Array(BLOCK_BYTES),
};

// Each read begins at the first line that the last one did not finish.
for (let position = 0, count = -1; count !== 0; ) {
  const { bytesRead } = await file.read(lines.source, { position });
  const block = lines.source.subarray(0, bytesRead);
  let start = 0;
  count = 0;
  for (let end = block.indexOf(LINE_FEED); end >= 0; end = block.indexOf(LINE_FEED, start)) {
    lines.starts[count] = start;
    lines.ends[count++] = end;
    start = end + 1;
  }
  for (let next = topic.tryAppendSlices(lines, 0, count); next < count; ) {
    await topic.ready();
    next = topic.tryAppendSlices(lines, next, count);
  }
  position += start;
}
await file.close();
await producer.flush();
