import 'lz4-napi';
import { createProducer } from 'millrace';

export async function POST(request) {
  const { brokers, topic, compression } = await request.json();
  const producer = createProducer({ brokers, compression });
  try {
    return Response.json(await producer.send({ topic, value: 'next '.repeat(100) }));
  } catch (error) {
    return new Response(error.message, { status: 500 });
  } finally {
    await producer.close();
  }
}
