// A tiny .glb for the page's tests: a floor, a wall, a crate and a lamp.
import { BoxGeometry } from 'three';

export interface RoomOptions {
  /** Changes the glTF before it is packed. */
  change?: (gltf: Gltf) => void;
  /** Bytes of padding, to make the file large. */
  ballast?: number;
}

type Thing = { name: string } & Record<string, unknown>;
export type Gltf = Record<'nodes' | 'materials', Thing[]> & {
  extensions: { KHR_lights_punctual: { lights: Thing[] } };
  textures?: Thing[];
};

/** The camera "Front" looks at the crate, and "Under the lamp" at floor that gets this from it. */
export const LUX_UNDER_LAMP = 100 / 2 ** 2;

function padded(bytes: Buffer, fill: number): Buffer {
  return Buffer.concat([bytes, Buffer.alloc(-bytes.length & 3, fill)]);
}

function chunk(type: string, body: Buffer): Buffer {
  return Buffer.concat([Buffer.from(Uint32Array.of(body.length).buffer), Buffer.from(type), body]);
}

export function roomGlb({ change, ballast = 0 }: RoomOptions = {}): Buffer {
  const positions = Buffer.from(new BoxGeometry().toNonIndexed().attributes.position.array.buffer);
  const binary = padded(Buffer.concat([positions, Buffer.alloc(ballast)]), 0);
  const material = (name: string, ...color: number[]) => ({
    name,
    pbrMetallicRoughness: { baseColorFactor: [...color, 1], metallicFactor: 0 },
  });
  const lookDown = [-Math.SQRT1_2, 0, 0, Math.SQRT1_2];
  const gltf = {
    asset: { version: '2.0' },
    extensionsUsed: ['KHR_lights_punctual'],
    extensions: {
      KHR_lights_punctual: { lights: [{ name: 'Lamp', type: 'point', intensity: 100 }] },
    },
    nodes: [
      { name: 'Floor', mesh: 0, translation: [0, -0.05, 0], scale: [5, 0.1, 5] },
      { name: 'Wall', mesh: 0, translation: [0, 1.25, -2.5], scale: [5, 2.5, 0.1] },
      { name: 'Crate', mesh: 1, translation: [0, 0.5, 0] },
      { name: 'Lamp', translation: [-1, 2, 1], extensions: { KHR_lights_punctual: { light: 0 } } },
      { name: 'Front', camera: 0, translation: [0, 0.8, 6] },
      { name: 'Under the lamp', camera: 0, translation: [-1, 1.5, 1], rotation: lookDown },
    ],
    cameras: [{ type: 'perspective', perspective: { yfov: 0.8, znear: 0.1 } }],
    materials: [material('Plaster', 0.7, 0.7, 0.7), material('Paint', 0.7, 0.1, 0.05)],
    meshes: [0, 1].map((material) => ({ primitives: [{ attributes: { POSITION: 0 }, material }] })),
    accessors: [
      {
        bufferView: 0,
        componentType: 5126,
        count: 36,
        type: 'VEC3',
        min: [-0.5, -0.5, -0.5],
        max: [0.5, 0.5, 0.5],
      },
    ],
    bufferViews: [{ buffer: 0, byteLength: positions.length }],
    buffers: [{ byteLength: binary.length }],
  };
  change?.(gltf);
  const children = (gltf as Gltf).nodes.flatMap((node) => node.children ?? []);
  const roots = [...gltf.nodes.keys()].filter((index) => !children.includes(index));
  const json = JSON.stringify({ ...gltf, scene: 0, scenes: [{ nodes: roots }] });
  const body = Buffer.concat([
    chunk('JSON', padded(Buffer.from(json), 0x20)),
    chunk('BIN\0', binary),
  ]);
  return Buffer.concat([
    Buffer.from('glTF'),
    Buffer.from(Uint32Array.of(2, 12 + body.length).buffer),
    body,
  ]);
}
