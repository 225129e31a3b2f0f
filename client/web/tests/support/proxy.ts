// A link that a test can break: a TCP proxy on loopback.
import { connect, createServer, type Socket } from 'node:net';
import { listen } from './listen.js';
import type { Owner } from './owner.js';

/** Which way bytes go: `up` is to the server. */
export type Direction = 'up' | 'down';

export class TcpProxy {
  /** HOST:PORT. */
  address = '';
  /** Totals. */
  connections = 0;
  readonly bytes = { up: 0, down: 0 };
  /** Closes new connections at once, as if the server were gone. */
  refusing = false;
  /** Sees bytes before they are passed on, and may `cut` or `stall` so that they are not. */
  onData?: (direction: Direction, bytes: Buffer) => void;

  /** Each open socket, with the way that the bytes read from it go. */
  readonly #sources = new Map<Socket, Direction>();
  readonly #stalled = new Set<Socket>();

  /** `target` is HOST:PORT. */
  static async start(owner: Owner, target: string): Promise<TcpProxy> {
    const proxy = new TcpProxy();
    const { hostname, port } = new URL(`tcp://${target}`);
    const server = createServer((client) => {
      if (proxy.refusing) return void client.destroy();
      const upstream = connect(Number(port), hostname);
      proxy.connections++;
      proxy.#forward(client, upstream, 'up');
      proxy.#forward(upstream, client, 'down');
    });
    proxy.address = await listen(owner, server);
    return proxy;
  }

  get url(): string {
    return `http://${this.address}/`;
  }

  /** Closes every connection. What was stalled is lost. */
  cut(): void {
    for (const socket of this.#sources.keys()) socket.destroy();
  }

  /** The present connections stay open and carry nothing, one way or both. New ones work. */
  stall(only?: Direction): void {
    for (const [socket, direction] of this.#sources) {
      if (!only || direction === only) this.#stalled.add(socket.pause());
    }
  }

  resume(): void {
    for (const socket of this.#stalled) socket.resume();
    this.#stalled.clear();
  }

  #forward(from: Socket, to: Socket, direction: Direction): void {
    this.#sources.set(from.setNoDelay(), direction);
    from.on('data', (bytes: Buffer) => {
      this.onData?.(direction, bytes);
      if (from.destroyed) return;
      if (this.#stalled.has(from)) return from.unshift(bytes);
      this.bytes[direction] += bytes.length;
      if (!to.write(bytes)) from.pause();
    });
    to.on('drain', () => this.#stalled.has(from) || from.resume());
    from.on('error', () => undefined); // `close` follows.
    from.on('close', () => {
      this.#sources.delete(from);
      this.#stalled.delete(from);
      to.destroySoon();
    });
  }
}
