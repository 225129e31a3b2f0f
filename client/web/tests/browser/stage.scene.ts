// A yard that has a little of all that the stage draws, as glTF.
import { BoxGeometry, PlaneGeometry, SphereGeometry, type BufferGeometry } from 'three';

/** Rows of CSS colours. None is symmetric, so a flipped or turned one shows. */
export const IMAGES = [
  [['#d8d0c0', '#a03020'], ['#3050a0', '#707070']], // Tiles.
  [['#c080ee', '#80c0ee'], ['#8080ff', '#4050dd']], // Normals.
  [['#40a030', 'transparent'], ['#e0c020', '#40a030']], // Leaves.
  [['#0040ff', '#00ff00'], ['#00a0ff', '#004000']], // Roughness and metal.
]; // prettier-ignore

export const PEBBLES = 400;

const material = (name: string, pbr: object, rest: object = {}): object => ({
  name,
  pbrMetallicRoughness: { metallicFactor: 0, roughnessFactor: 0.8, ...pbr },
  ...rest,
});

const tiled = (index: number, scale: number[], rotation = 0): object => ({
  index,
  extensions: { KHR_texture_transform: { scale, rotation, offset: [0.1, 0.3] } },
});

const MATERIALS = [
  material('Floor', { baseColorTexture: tiled(0, [5, 4], 0.3), roughnessFactor: 0.35 }),
  material('Wall', { baseColorFactor: [0.7, 0.6, 0.5, 1] }, { normalTexture: tiled(1, [3, 2]) }),
  material('Gold', { baseColorFactor: [1, 0.8, 0.4, 1], metallicFactor: 1, roughnessFactor: 0.3 }),
  material('Leaves', { baseColorTexture: { index: 2 } }, { alphaMode: 'MASK' }),
  material('Glass', { baseColorFactor: [0.3, 0.6, 0.9, 0.4] }, { alphaMode: 'BLEND' }),
  material(
    'Crate',
    { metallicRoughnessTexture: { index: 3 }, metallicFactor: 1 },
    {
      emissiveTexture: { index: 0 },
      emissiveFactor: [1, 1, 1],
      extensions: { KHR_materials_emissive_strength: { emissiveStrength: 60 } },
    },
  ),
  material('Pebble', {}),
];

const DOWN_AND_AWAY = [-0.46, 0.33, 0.19, 0.802];
const light = (index: number): object => ({ KHR_lights_punctual: { light: index } });

const NODES = [
  { name: 'Floor', mesh: 0, translation: [0, -0.1, 0], scale: [7, 0.2, 6] },
  { name: 'Wall', mesh: 1, translation: [-1.2, 0.9, -2], scale: [2.4, 1.8, 0.2] },
  { name: 'Mirrored wall', mesh: 1, translation: [1.4, 0.7, -2], scale: [-2.4, 1.4, 0.2] },
  { name: 'Ball', mesh: 2, translation: [0, 0.5, 0] },
  { name: 'Leaves', mesh: 3, translation: [-1.4, 0.6, 0.5] },
  { name: 'Glass', mesh: 4, translation: [0.6, 0.55, 1] },
  { name: 'Crate', mesh: 5, translation: [1.6, 0.3, 0], scale: [0.6, 0.6, 0.6] },
  { name: 'Sun', rotation: DOWN_AND_AWAY, extensions: light(0) },
  { name: 'Lamp', translation: [-0.8, 1.1, -1], extensions: light(1) },
  { name: 'Spot', translation: [2.6, 1.8, 1.2], rotation: DOWN_AND_AWAY, extensions: light(2) },
  { name: 'Camera', camera: 0, translation: [0, 1.5, 4], rotation: [-0.11, 0, 0, 0.99393] },
  ...Array.from({ length: PEBBLES }, (_, i) => ({
    mesh: 6,
    translation: [(i % 40) * 0.15 - 3, 0.05, -2.4 - Math.floor(i / 40) * 0.05],
    scale: [0.04, 0.1, 0.04],
  })),
];

const LIGHTS = [
  { name: 'Sun', type: 'directional', intensity: 2000, color: [1, 0.95, 0.85] },
  { name: 'Lamp', type: 'point', intensity: 1200, color: [1, 0.5, 0.2], range: 4 },
  { name: 'Spot', type: 'spot', intensity: 9000, color: [0.3, 0.6, 1], spot: { innerConeAngle: 0.2, outerConeAngle: 0.45 } },
]; // prettier-ignore

/** `images` are data URLs of IMAGES. */
export function yard(images: string[]): string {
  const arrays: (Float32Array | Uint16Array)[] = [];
  const accessors: object[] = [];
  const accessor = (array: Float32Array | Uint16Array, size: number): number =>
    accessors.push({
      bufferView: arrays.push(array) - 1,
      componentType: array instanceof Float32Array ? 5126 : 5123,
      count: array.length / size,
      type: size === 1 ? 'SCALAR' : `VEC${size}`,
    }) - 1;
  const mesh = (geometry: BufferGeometry, index: number): object => {
    const numbers = (name: string) => Float32Array.from(geometry.getAttribute(name).array);
    const isCrate = index === 5;
    const colors = numbers('position').map((x) => 0.6 + 0.7 * x);
    const attributes = {
      POSITION: accessor(numbers('position'), 3),
      TEXCOORD_0: accessor(numbers('uv'), 2),
      ...(isCrate ? { COLOR_0: accessor(colors, 3) } : { NORMAL: accessor(numbers('normal'), 3) }),
    };
    const indices = accessor(Uint16Array.from(geometry.index?.array ?? []), 1);
    const sheared = numbers('position').map((_, i, all) => (i % 3 === 0 ? all[i + 1] : 0));
    const targets = isCrate ? [{ POSITION: accessor(sheared, 3) }] : undefined;
    return { primitives: [{ attributes, indices, targets, material: index }] };
  };
  const [box, pane] = [new BoxGeometry(), new PlaneGeometry()];
  const meshes = [box, box, new SphereGeometry(0.5, 24, 12), pane, pane, box, box].map(mesh);
  const TRANSLATION = accessor(Float32Array.of(0, 0, 0, 1, 0, 2, -1, 1, 1), 3);
  const posts = {
    mesh: 6,
    translation: [-0.7, 0.1, 1.1],
    scale: [0.15, 0.2, 0.15],
    extensions: { EXT_mesh_gpu_instancing: { attributes: { TRANSLATION } } },
  };
  const nodes = [...NODES, posts];
  return JSON.stringify({
    asset: { version: '2.0' },
    extensionsUsed: [
      'EXT_mesh_gpu_instancing',
      'KHR_lights_punctual',
      'KHR_texture_transform',
      'KHR_materials_emissive_strength',
    ],
    extensions: { KHR_lights_punctual: { lights: LIGHTS } },
    scenes: [{ nodes: nodes.map((_, i) => i) }],
    nodes,
    cameras: [{ type: 'perspective', perspective: { yfov: 0.8, znear: 0.1 } }],
    meshes,
    materials: MATERIALS,
    samplers: [{ wrapS: 33648, wrapT: 10497 }],
    textures: images.map((_, source) => ({ source, sampler: 0 })),
    images: images.map((uri) => ({ uri })),
    accessors,
    bufferViews: arrays.map(({ byteLength }, buffer) => ({ buffer, byteLength })),
    buffers: arrays.map(({ buffer, byteLength }) => ({
      byteLength,
      uri: `data:application/octet-stream;base64,${Buffer.from(buffer).toString('base64')}`,
    })),
  });
}

/** A Radiance .hdr file of 4 x 2 texels, each of another colour. */
export function panorama(): Buffer {
  const texels = Array.from({ length: 8 }, (_, i) => [30 * i + 20, 140, 250 - 30 * i, 136]);
  const header = '#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n';
  return Buffer.concat([Buffer.from(header), Buffer.from(texels.flat())]);
}
