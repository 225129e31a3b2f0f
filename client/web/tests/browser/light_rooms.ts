// A scene for look-ups: two closed rooms of 4 m, with 2 cm between them.
//
// Every wall of the glowing room (x < 0) emits, so its light is known in closed form. The light of
// the lamp room (x > 0) varies: it has coloured walls, a lamp and a block. One is lit at a time, so
// that no rays are spent on the other's emitters.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Vec3 } from '../../src/types.js';
import { run, temporaryFolder, type Owner } from '../support/index.js';

type Triple = [number, number, number];
type Room = 'glowing' | 'lamp';

const GLOW_NITS = 100;
const GLOW_ALBEDO = 0.5;
/** The radiance everywhere in the glowing room. */
export const GLOWING_ROOM_NITS = GLOW_NITS / (1 - GLOW_ALBEDO);
/** The rooms' walls lie this far to either side of x = 0. */
const GAP = 0.01;

/** A rectangle that faces along an axis. */
interface Face {
  low: Triple;
  high: Triple;
  axis: number;
  sign: number;
  albedo: Triple;
  nits: number;
}

function box(low: Triple, high: Triple, inward: boolean, albedos: Triple[], nits = 0): Face[] {
  return [0, 1, 2, 3, 4, 5].map((side) => {
    const axis = side >> 1;
    const flat = (corner: Triple) =>
      corner.map((value, i) => (i === axis ? (side & 1 ? high : low)[i] : value)) as Triple;
    const sign = Boolean(side & 1) === inward ? -1 : 1;
    const albedo = albedos[side % albedos.length];
    return { low: flat(low), high: flat(high), axis, sign, albedo, nits };
  });
}

const GREY: Triple = [GLOW_ALBEDO, GLOW_ALBEDO, GLOW_ALBEDO];
const COLORS: Triple[] = [[0.7, 0.1, 0.1], [0.1, 0.6, 0.1], GREY, GREY, [0.1, 0.2, 0.7], GREY];
const LAMP: Face = {
  low: [1, 3.95, -1],
  high: [2.5, 3.95, 0.5],
  axis: 1,
  sign: -1,
  albedo: GREY,
  nits: 100,
};
const GLOWING_ROOM = box([-4, 0, -2], [-GAP, 4, 2], true, [GREY], GLOW_NITS);
const LAMP_ROOM = box([GAP, 0, -2], [4, 4, 2], true, COLORS);
const BLOCK = box([3.5, 0.3, 0.7], [3.9, 1.3, 1.7], false, [[0.7, 0.6, 0.2]]);

function corners({ low, high, axis, sign }: Face): number[] {
  const [u, v] = sign > 0 ? [(axis + 1) % 3, (axis + 2) % 3] : [(axis + 2) % 3, (axis + 1) % 3];
  const at = (far: number[]) => low.map((value, i) => (far.includes(i) ? high[i] : value));
  return [[], [u], [u, v], [], [u, v], [v]].flatMap(at);
}

function roomsGltf(lit: Room): string {
  const faces = [...GLOWING_ROOM, ...LAMP_ROOM, ...BLOCK, LAMP].map((face) =>
    (face === LAMP) === (lit === 'lamp') ? face : { ...face, nits: 0 },
  );
  const bytes = Buffer.from(new Float32Array(faces.flatMap(corners)).buffer);
  const uri = `data:application/octet-stream;base64,${bytes.toString('base64')}`;
  return JSON.stringify({
    asset: { version: '2.0' },
    extensionsUsed: ['KHR_materials_emissive_strength'],
    scenes: [{ nodes: [0] }],
    nodes: [{ mesh: 0 }],
    meshes: [{ primitives: faces.map((_, i) => ({ attributes: { POSITION: i }, material: i })) }],
    materials: faces.map(({ albedo, nits }) => ({
      pbrMetallicRoughness: { baseColorFactor: [...albedo, 1], metallicFactor: 0 },
      emissiveFactor: [1, 1, 1],
      extensions: { KHR_materials_emissive_strength: { emissiveStrength: nits } },
    })),
    accessors: faces.map(({ low, high }, i) => ({
      bufferView: 0,
      byteOffset: (i * bytes.length) / faces.length,
      componentType: 5126,
      type: 'VEC3',
      count: 6,
      min: low,
      max: high,
    })),
    bufferViews: [{ buffer: 0, byteLength: bytes.length, byteStride: 12 }],
    buffers: [{ byteLength: bytes.length, uri }],
  });
}

export interface Point {
  position: Vec3;
  normal: Vec3;
  /** Above the surface. */
  direction: Vec3;
  roughness: number;
}

const vector = ([x, y, z]: number[]): Vec3 => ({ x, y, z });

/** The same points every time, spread evenly by multiples of square roots. */
function points(count: number, place: (i: number, u: number[]) => [number[], number[]]): Point[] {
  return Array.from({ length: count }, (_, i) => {
    const u = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29].map((prime) => ((i + 1) * Math.sqrt(prime)) % 1);
    const [position, normal] = place(i, u);
    const length = Math.hypot(...normal);
    return {
      position: vector(position),
      normal: vector(normal),
      direction: vector(normal.map((n, axis) => n / length + u[6 + axis] - 0.5)),
      roughness: u[9],
    };
  });
}

/** In the lamp room. Every third has a normal that is well off its face's, as a simpler mesh has. */
export function surfacePoints(count: number): Point[] {
  const faces = [...LAMP_ROOM, ...LAMP_ROOM, ...BLOCK, LAMP];
  return points(count, (i, u) => {
    const { low, high, axis, sign } = faces[i % faces.length];
    const tilt = i % 3 === 0 ? 1.9 : 0;
    return [
      low.map((value, k) => value + (high[k] - value) * u[k]),
      low.map((_, k) => (k === axis ? sign : tilt * (u[3 + k] - 0.5))),
    ];
  });
}

/** In a box. */
export function airPoints(count: number, low: Triple, high: Triple): Point[] {
  return points(count, (_, u) => [
    low.map((value, k) => value + (high[k] - value) * u[k]),
    u.slice(3, 6).map((value) => value - 0.5),
  ]);
}

/** Writes the scene, and gives its path. */
export function writeRooms(owner: Owner, lit: Room): string {
  const path = join(temporaryFolder(owner), 'rooms.gltf');
  writeFileSync(path, roomsGltf(lit));
  return path;
}

/** Gives the baked file's path. */
async function bake(owner: Owner, lit: Room, ...flags: string[]): Promise<string> {
  const scene = writeRooms(owner, lit);
  const out = scene.replace(/gltf$/, 'remora');
  const from = `--from=${lit === 'lamp' ? 2 : -2},2,0`;
  await run('remora-bake', [
    scene,
    `--out=${out}`,
    '--cells=131072',
    '--sky=0,0,0',
    from,
    ...flags,
  ]);
  return out;
}

/** With reflections. Its light is noisy, which does not matter where both sides read the same. */
export function bakeLampRoom(owner: Owner): Promise<string> {
  return bake(owner, 'lamp', '--cell-size=0.25', '--settled-error=0.1');
}

export function bakeGlowingRoom(owner: Owner): Promise<string> {
  return bake(owner, 'glowing', '--cell-size=1', '--settled-error=0.004', '--no-reflections');
}
