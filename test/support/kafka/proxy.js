import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Forwards one loopback port to another, and breaks its connections on demand. */
export async function startProxy(port, targetPort) {
  const links = new Set();
  let target = targetPort;
  const server = createServer({ noDelay: true }, (client) => {
    const broker = connect({ port: target, host: '127.0.0.1', noDelay: true });
    const link = { client, broker };
    links.add(link);
    for (const socket of [client, broker]) socket.on('error', () => {}).on('close', () => cut(link));
    client.pipe(broker).pipe(client);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');

  function cut(link) {
    links.delete(link);
    link.client.destroy();
    link.broker.destroy();
  }

  return {
    /** Returns how many connections there were. */
    cut() {
      const count = links.size;
      links.forEach(cut);
      return count;
    },
    dropReplies() {
      for (const { client, broker } of links) broker.unpipe(client).resume();
    },
    /** Later connections go to another port, as when a name is pointed at other machines. */
    redirect(otherPort) {
      target = otherPort;
    },
    close() {
      server.close();
      links.forEach(cut);
    },
  };
}
