// What the client's tests share: a browser, a page with a client, and a room to light.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after } from 'node:test';
import type { JSHandle, Page } from 'playwright-core';
import type { ClientOptions } from '../../src/types.js';
import {
  entryOf,
  fileOwner,
  launchBrowser,
  NETWORK_ERRORS,
  openPage,
  PATIENCE_MS,
  Server,
  Site,
  temporaryFolder,
  type Owner,
  type ServerOptions,
} from '../support/index.js';
import type { Rig } from './client.page.js';

/** For `test`, as nothing else bounds a wait inside the page. */
export const BOUNDED = { timeout: 2 * PATIENCE_MS };

const shared = fileOwner(after);
const browser = await launchBrowser(shared, ['--host-resolver-rules=MAP plain.test 127.0.0.1']);
export const site = await Site.start(shared, {
  entry: new URL('./client.page.ts', import.meta.url),
});

/** The same site under a name that is not a secure context, as plain http to a server is not. */
export const PLAIN_ORIGIN = site.origin.replace('127.0.0.1', 'plain.test');

/** Corner i of a cube has the bits of i as its x, y and z. Its triangles face inwards. */
export const ROOM_INDICES = [
  0, 2, 6, 0, 6, 4, 1, 5, 7, 1, 7, 3, 0, 4, 5, 0, 5, 1, 2, 3, 7, 2, 7, 6, 0, 1, 3, 0, 3, 2, 4, 6, 7,
  4, 7, 5,
];

export function roomPositions(halfWidth: number): number[] {
  const corner = (i: number) => [1, 2, 4].map((bit) => (i & bit ? halfWidth : -halfWidth));
  return [0, 1, 2, 3, 4, 5, 6, 7].flatMap(corner);
}

/** A .glb of a closed cube whose walls glow. Its light is even, so it settles at once. */
export function roomGlb(name: string, halfWidth: number, spareBytes = 0): Buffer {
  const positions = Buffer.from(new Float32Array(roomPositions(halfWidth)).buffer);
  const indices = Buffer.from(new Uint16Array(ROOM_INDICES).buffer);
  const binary = Buffer.concat([positions, indices, Buffer.alloc(spareBytes, 'spare')]);
  const [min, max] = [-halfWidth, halfWidth].map((bound) => [bound, bound, bound]);
  const pbrMetallicRoughness = { baseColorFactor: [0.2, 0.2, 0.2, 1], metallicFactor: 0 };
  const json = JSON.stringify({
    asset: { version: '2.0' },
    scenes: [{ nodes: [0] }],
    nodes: [{ name, mesh: 0 }],
    meshes: [{ primitives: [{ attributes: { POSITION: 0 }, indices: 1, material: 0 }] }],
    materials: [{ pbrMetallicRoughness, emissiveFactor: [1, 1, 1], doubleSided: true }],
    accessors: [
      { bufferView: 0, componentType: 5126, type: 'VEC3', count: 8, min, max },
      { bufferView: 1, componentType: 5123, type: 'SCALAR', count: ROOM_INDICES.length },
    ],
    bufferViews: [
      { buffer: 0, byteLength: positions.length },
      { buffer: 0, byteOffset: positions.length, byteLength: indices.length },
    ],
    buffers: [{ byteLength: binary.length }],
  });
  const word = (value: number) => Buffer.from(new Uint32Array([value]).buffer);
  const chunk = (type: string, data: Buffer) => [word(data.length), Buffer.from(type), data];
  const text = Buffer.from(json.padEnd(4 * Math.ceil(json.length / 4)));
  const body = Buffer.concat([...chunk('JSON', text), ...chunk('BIN\0', binary)]);
  return Buffer.concat([Buffer.from('glTF'), word(2), word(12 + body.length), body]);
}

export function roomFile(owner: Owner, name = 'Room', halfWidth = 0.9): string {
  const path = join(temporaryFolder(owner), 'room.glb');
  writeFileSync(path, roomGlb(name, halfWidth));
  return path;
}

/** It has the room, and lets the site's pages in. */
export function startServer(owner: Owner, options: ServerOptions = {}): Promise<Server> {
  const flags = ['--web-origin', site.origin, ...(options.flags ?? [])];
  return Server.start(owner, { scene: roomFile(owner), ...options, flags });
}

export function openSite(owner: Owner, origin = site.origin): Promise<Page> {
  return openPage(owner, browser, origin, {
    allowErrors: NETWORK_ERRORS,
    ignoreHTTPSErrors: true,
  });
}

export async function openRig(page: Page, options: ClientOptions): Promise<JSHandle<Rig>> {
  const entry = await entryOf<typeof import('./client.page.js')>(page);
  return entry.evaluateHandle(
    ({ Rig }, json) => new Rig(JSON.parse(json)),
    JSON.stringify(options),
  );
}

/** A client that follows the scene, in a page of its own. */
export async function connect(owner: Owner, options: ClientOptions): Promise<JSHandle<Rig>> {
  return openRig(await openSite(owner), { followScene: true, ...options });
}
