import { compress, init } from '@bokuweb/zstd-wasm';
import { create, type MessageInitShape } from '@bufbuild/protobuf';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import fc from 'fast-check';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadCodec } from '../../src/codec/load.js';
import { AssetSchema, SceneChunkSchema } from '../../src/generated/remora/v1/scene_pb.js';
import { buffersOf, ChunkJoiner, readAsset } from '../../src/stream/assets.js';
import { encode } from '../../src/stream/channel.js';
import { RemoraError } from '../../src/types.js';

await Promise.all([loadCodec(), init()]);

type Content = MessageInitShape<typeof AssetSchema>['content'];
const bytesOf = (content: Content) => encode(AssetSchema, { content });
const floats = (...values: number[]) => Float32Array.from(values);

const positions = Array.from({ length: 3 * 200 }, (_, i) => i / 4);
const GEOMETRY = bytesOf({
  case: 'geometry',
  value: {
    positions,
    normals: [1],
    uv1: [2],
    colors: [3],
    indexDeltas: [199, -199, 70],
    rig: { influences: 1, joints: [0, 65_535], weights: [4], morphTargets: [{ values: [5] }, {}] },
  },
});

test('geometry comes as typed arrays that can all be transferred', () => {
  const asset = readAsset(GEOMETRY);
  const buffers = buffersOf(asset);
  assert.deepEqual(structuredClone(asset, { transfer: buffers }), {
    kind: 'geometry',
    positions: floats(...positions),
    normals: floats(1),
    uv0: floats(),
    uv1: floats(2),
    colors: floats(3),
    indices: Uint32Array.of(199, 0, 70),
    rig: {
      positions: floats(),
      normals: floats(),
      influences: 1,
      joints: Uint32Array.of(0, 65_535),
      weights: floats(4),
      morphTargets: [floats(5), floats()],
    },
  });
  assert.equal(buffers.length, 12);
  assert.ok(!buffers.some((buffer) => buffer === GEOMETRY.buffer));
});

test('images, panoramas and placements are read, packed or not', () => {
  const image = { width: 300, height: 2, file: Uint8Array.of(1, 2) };
  assert.deepEqual(readAsset(bytesOf({ case: 'image', value: image })), {
    kind: 'image',
    ...image,
  });
  assert.deepEqual(
    readAsset(bytesOf({ case: 'panorama', value: { width: 1, height: 1, texels: [1, 2, 3] } })),
    { kind: 'panorama', width: 1, height: 1, texels: floats(1, 2, 3) },
  );
  const unpacked = new BinaryWriter().tag(3, WireType.LengthDelimited).fork();
  for (const number of [7, 8]) unpacked.tag(1, WireType.Bit32).float(number);
  assert.deepEqual(readAsset(unpacked.join().finish()), {
    kind: 'placements',
    toNode: floats(7, 8),
  });
});

test('a damaged asset gives a plain error', () => {
  for (const indexDeltas of [[-1], [1]]) {
    const stray = bytesOf({ case: 'geometry', value: { positions: [0, 0, 0], indexDeltas } });
    assert.throws(() => readAsset(stray), /an index has no vertex/);
  }
  assert.throws(() => readAsset(bytesOf({ case: 'model', value: {} })), /not for drawing/);
  const damage = fc.array(fc.tuple(fc.integer({ min: -60, max: 8 }), fc.nat(255)), {
    minLength: 1,
  });
  const property = fc.property(damage, (changes) => {
    const bytes = GEOMETRY.slice();
    for (const [at, byte] of changes) bytes[(at + bytes.length) % bytes.length] = byte;
    try {
      return readAsset(bytes).kind.length > 0;
    } catch (error) {
      return error instanceof RemoraError;
    }
  });
  fc.assert(property, { seed: 16, numRuns: 500 });
});

test('chunks join into one item after another', () => {
  const frame = compress(GEOMETRY, 3);
  const joiner = new ChunkJoiner();
  const add = (data: Uint8Array) =>
    joiner.add(create(SceneChunkSchema, { data, size: BigInt(frame.length) }));
  assert.equal(add(frame.subarray(0, 9)), undefined);
  assert.deepEqual(add(frame.subarray(9)), GEOMETRY);
  assert.deepEqual(add(frame), GEOMETRY);
  add(frame.subarray(1));
  assert.throws(() => add(frame), { code: 'data-loss' });
});
