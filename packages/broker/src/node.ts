import { EventEmitter, once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';

const LOOPBACK = '127.0.0.1';

/** One listening socket and its connections. */
export class BrokerNode {
  readonly endpoint: { nodeId: number; host: string; port: number; rack: null };
  readonly sockets = new Set<Socket>();
  private readonly server = createServer({ noDelay: true });
  private readonly events = new EventEmitter().setMaxListeners(0);
  private isPaused = false;

  constructor(
    readonly id: number,
    serve: (socket: Socket) => void,
  ) {
    this.endpoint = { nodeId: id, host: LOOPBACK, port: 0, rack: null };
    this.server.on('connection', (socket) => {
      this.sockets.add(socket);
      socket.once('close', () => this.sockets.delete(socket));
      serve(socket);
    });
  }

  async listen(port: number): Promise<void> {
    try {
      await once(this.server.listen(port, LOOPBACK), 'listening');
    } catch (cause) {
      const { code } = cause as NodeJS.ErrnoException;
      const reason = code === 'EADDRINUSE' ? 'the port is in use' : code;
      const message = `Cannot listen on ${LOOPBACK}:${port}: ${reason}. Choose another port, or 0 for any free one.`;
      throw Object.assign(new Error(message, { cause }), { code });
    }
    this.endpoint.port = (this.server.address() as AddressInfo).port;
  }

  pause(): void {
    this.isPaused = true;
  }

  resume(): void {
    this.isPaused = false;
    this.events.emit('resume');
  }

  /** Resolves once the node is not paused. Rejects if `signal` aborts first. */
  async running(signal: AbortSignal): Promise<void> {
    while (this.isPaused) await once(this.events, 'resume', { signal });
  }

  disconnect(): void {
    for (const socket of this.sockets) socket.destroy();
    this.sockets.clear();
  }

  close(): Promise<void> {
    // The only error is that the server is not listening, which is the goal.
    const closed = new Promise<void>((resolve) => this.server.close(() => resolve()));
    this.disconnect();
    return closed;
  }
}
