import { once } from 'node:events';
import type { AddressInfo, Server, Socket } from 'node:net';
import { defer, type Owner } from './owner.js';

/** Listens on a free port of loopback until the owner ends, and gives HOST:PORT. */
export async function listen(owner: Owner, server: Server): Promise<string> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket));
  });
  defer(owner, () => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}
