// A scene's assets as typed arrays. Protocol Buffers' own decoder would make a JavaScript number
// of every coordinate, and hold up the stream for that long.
import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import type { Asset } from '../client.js';
import { decompress } from '../codec/zstd.js';
import { FloatsSchema } from '../generated/remora/v1/edit_pb.js';
import {
  AssetSchema,
  GeometryAssetSchema,
  ImageAssetSchema,
  PanoramaAssetSchema,
  PlacementsAssetSchema,
  RigSchema,
  type SceneChunk,
} from '../generated/remora/v1/scene_pb.js';
import { RemoraError } from '../types.js';
import { toRemoraError } from './errors.js';

/** The most that Protocol Buffers can hold. */
const MAX_ITEM_BYTES = 2 ** 31 - 1;

export function joinBytes(parts: readonly Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (joined.set(part, at), at + part.length), 0);
  return joined;
}

/** A message's fields as bytes. Those of a field that repeats, packed or not, can simply be joined. */
class Fields<Name extends string> {
  readonly #parts = new Map<number, Uint8Array[]>();

  constructor(
    private readonly schema: { field: Record<Name, { number: number }> },
    messages: readonly Uint8Array[],
  ) {
    for (const message of messages) {
      for (const reader = new BinaryReader(message); reader.pos < reader.len;) {
        const [number, type] = reader.tag();
        const parts = this.#parts.get(number) ?? [];
        parts.push(type === WireType.LengthDelimited ? reader.bytes() : reader.skip(type, number));
        this.#parts.set(number, parts);
      }
    }
  }

  parts(name: Name): Uint8Array[] {
    return this.#parts.get(this.schema.field[name].number) ?? [];
  }

  has(name: Name): boolean {
    return this.parts(name).length > 0;
  }

  floats(name: Name): Float32Array {
    return new Float32Array(joinBytes(this.parts(name)).buffer);
  }

  varints(name: Name): Uint32Array {
    const reader = new BinaryReader(joinBytes(this.parts(name)));
    const values = new Uint32Array(reader.len);
    let count = 0;
    while (reader.pos < reader.len) values[count++] = reader.uint32();
    return values.slice(0, count);
  }

  number(name: Name): number {
    return this.varints(name).at(-1) ?? 0;
  }
}

function readRig(parts: Uint8Array[]) {
  const rig = new Fields(RigSchema, parts);
  return {
    positions: rig.floats('positions'),
    normals: rig.floats('normals'),
    influences: rig.number('influences'),
    joints: rig.varints('joints'),
    weights: rig.floats('weights'),
    morphTargets: rig
      .parts('morphTargets')
      .map((target) => new Fields(FloatsSchema, [target]).floats('values')),
  };
}

function readGeometry(parts: Uint8Array[]): Asset {
  const geometry = new Fields(GeometryAssetSchema, parts);
  const positions = geometry.floats('positions');
  const indices = geometry.varints('indexDeltas');
  for (let i = 0, index = 0; i < indices.length; i++) {
    indices[i] = index += (indices[i] >>> 1) ^ -(indices[i] & 1);
    if (index < 0 || 3 * index + 3 > positions.length) throw new Error('an index has no vertex');
  }
  return {
    kind: 'geometry',
    positions,
    normals: geometry.floats('normals'),
    uv0: geometry.floats('uv0'),
    uv1: geometry.floats('uv1'),
    colors: geometry.floats('colors'),
    indices,
    rig: geometry.has('rig') ? readRig(geometry.parts('rig')) : undefined,
  };
}

function readContent(asset: Fields<keyof typeof AssetSchema.field>): Asset {
  if (asset.has('geometry')) return readGeometry(asset.parts('geometry'));
  if (asset.has('placements')) {
    const placements = new Fields(PlacementsAssetSchema, asset.parts('placements'));
    return { kind: 'placements', toNode: placements.floats('toNode') };
  }
  const image = new Fields(ImageAssetSchema, asset.parts('image'));
  if (image.has('file')) {
    const [width, height] = [image.number('width'), image.number('height')];
    return { kind: 'image', width, height, file: joinBytes(image.parts('file').slice(-1)) };
  }
  const panorama = new Fields(PanoramaAssetSchema, asset.parts('panorama'));
  if (panorama.has('texels')) {
    const [width, height] = [panorama.number('width'), panorama.number('height')];
    return { kind: 'panorama', width, height, texels: panorama.floats('texels') };
  }
  throw new RemoraError('invalid-argument', 'an asset is an upload, and not for drawing');
}

/** Each array has a buffer of its own. */
export function readAsset(bytes: Uint8Array): Asset {
  try {
    return readContent(new Fields(AssetSchema, [bytes]));
  } catch (thrown) {
    throw toRemoraError(thrown, 'data-loss', "an asset can't be read");
  }
}

/** For handing an asset to another thread without a copy. */
export function buffersOf(value: unknown): ArrayBuffer[] {
  if (ArrayBuffer.isView(value)) return [value.buffer as ArrayBuffer];
  return typeof value === 'object' && value ? Object.values(value).flatMap(buffersOf) : [];
}

export class ChunkJoiner {
  #parts: Uint8Array[] = [];
  #size = 0;

  /** With an item's last chunk, gives the serialised `Asset` or `SceneState`. */
  add({ data, size }: SceneChunk): Uint8Array | undefined {
    this.#parts.push(data);
    this.#size += data.length;
    if (size > MAX_ITEM_BYTES || this.#size > size) {
      throw new RemoraError('data-loss', "the scene's meshes can't be read");
    }
    if (this.#size < size) return undefined;
    this.#size = 0;
    return decompress(joinBytes(this.#parts.splice(0)), MAX_ITEM_BYTES);
  }
}
