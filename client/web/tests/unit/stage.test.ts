// The parts of the page's stage that need no GPU.
import { create, type MessageInitShape } from '@bufbuild/protobuf';
import fc from 'fast-check';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Box2, Box3, Vector3 } from 'three';
import { anticipated } from '../../page/stage/anticipation.js';
import { AssetStore } from '../../page/stage/assets.js';
import { LightMeter, meterDecades, meterExposure } from '../../page/stage/exposure.js';
import { ggxAlbedo } from '../../page/stage/gloss.js';
import { lightsOf, MAX_LIGHTS, MAX_TILES, planLights } from '../../page/stage/lights.js';
import { Pacer, type Change, type FramePlan } from '../../page/stage/pacer.js';
import { posed, type GeometryAsset } from '../../page/stage/pose.js';
import { LightKind } from '../../src/generated/remora/v1/edit_pb.js';
import { SceneStateSchema, type SceneState } from '../../src/generated/remora/v1/scene_pb.js';
import { until } from '../support/owner.js';

const WHITE = { r: 1, g: 1, b: 1 };
const ROOM = new Box3(new Vector3(-20, 0, -20), new Vector3(20, 5, 20));
const VIEWER = { position: new Vector3(0, 2, 0), forward: new Vector3(0, 0, -1) };

const stateOf = (init: MessageInitShape<typeof SceneStateSchema>): SceneState =>
  create(SceneStateSchema, init);
const at = (x: number, y: number, z: number): number[] => [1, 0, 0, 0, 1, 0, 0, 0, 1, x, y, z];

function assertNear(actual: Iterable<number>, expected: number[], within = 1e-6): void {
  const got = [...actual];
  const near = expected.every((value, i) => Math.abs(value - got[i]) <= within);
  assert.ok(near && got.length === expected.length, `${got} is not ${expected}`);
}

test('an anticipated node takes its children and their lights along', () => {
  const state = stateOf({
    nodes: [
      { id: 1, toWorld: at(0, 0, 0), visible: true, values: {} },
      { id: 2, parent: 1, toWorld: at(1, 0, 0), visible: true, values: { translationM: { x: 1 } } },
      { id: 3, toWorld: at(0, 0, 0), visible: true, values: {} },
    ],
    lights: [
      { id: 1, node: 2, visible: true, values: { positionM: { x: 2 }, direction: { x: 1 } } },
    ],
  });
  const quarterTurn = { y: Math.SQRT1_2, w: Math.SQRT1_2 };
  const { nodes, lights } = anticipated(state, [
    { change: { case: 'setNode', value: { node: { id: 1 }, values: { rotation: quarterTurn } } } },
    { change: { case: 'setNode', value: { node: { id: 1 }, values: { hidden: true } } } },
  ]);
  assertNear(nodes[1].toWorld.slice(9), [0, 0, -1]);
  assertNear([lights[0].values?.positionM?.z ?? 0, lights[0].values?.direction?.z ?? 0], [-2, -1]);
  assert.deepEqual([nodes[1].visible, lights[0].visible], [false, false]);
  assert.equal(nodes[2], state.nodes[2]);
  assert.deepEqual(state.nodes[1].toWorld, at(1, 0, 0));
});

test('an anticipated edit keeps the values that it lacks, and sets zeros', () => {
  const state = stateOf({
    materials: [{ id: 4, metallic: 1, roughness: 0.5 }],
    lights: [{ id: 4, visible: true, values: { intensity: 7 } }],
  });
  const { materials, lights } = anticipated(state, [
    { change: { case: 'setMaterial', value: { material: { id: 4 }, metallic: 0 } } },
    { change: { case: 'setLight', value: { light: { id: 4 }, values: { muted: true } } } },
  ]);
  assert.deepEqual([materials[0].metallic, materials[0].roughness], [0, 0.5]);
  assert.deepEqual([lights[0].values?.intensity, lights[0].visible], [7, false]);
});

test('an anticipated sky follows its sliders, and waits for a change of kind', () => {
  const state = stateOf({ sky: { physical: { on: true, haze: 1 }, physicalFactor: WHITE } });
  const radianceNits = { r: 5000 };
  const after = (on: boolean) =>
    anticipated(state, [
      { change: { case: 'setSky', value: { radianceNits, physical: { on, haze: 3 } } } },
    ]).sky;
  assert.deepEqual([after(true)?.physicalFactor?.r, after(true)?.physical?.haze], [5000, 3]);
  assert.equal(after(false), state.sky);
});

test('a pose morphs and then blends joints, and a joint without a matrix stays', () => {
  const none = new Float32Array();
  const geometry: GeometryAsset = {
    kind: 'geometry',
    ...{ uv0: none, uv1: none, colors: none, indices: new Uint32Array() },
    positions: Float32Array.of(9, 9, 9),
    normals: Float32Array.of(1, 0, 0),
    rig: {
      positions: Float32Array.of(1, 0, 0),
      normals: none,
      influences: 2,
      joints: Uint32Array.of(0, 5),
      weights: Float32Array.of(0.5, 0.5),
      morphTargets: [Float32Array.of(2, 0, 0)],
    },
  };
  const quarterTurn = [0, 1, 0, -1, 0, 0, 0, 0, 1, 0, 0, 4];
  const result = posed(geometry, { jointMatrices: quarterTurn, morphWeights: [0.5, 1] });
  assertNear(result.positions, [1, 1, 2]);
  assertNear(result.normals, [Math.SQRT1_2, Math.SQRT1_2, 0]);
});

test('baked and muted lights are not drawn, and the air dims the sun', () => {
  const values = { color: WHITE, intensity: 100 };
  const lights = lightsOf(
    stateOf({
      lights: [
        { id: 1, visible: true, values: { ...values, baked: true } },
        { id: 2, visible: false, values },
        { id: 3, visible: true, values },
        { id: 4, visible: true, values },
      ],
      sky: { daylight: { sun: 4, sunlightShare: { r: 0.5, g: 0.25 } } },
    }),
  );
  assertNear(
    lights.flatMap(({ intensity }) => [...intensity]),
    [100, 100, 100, 50, 25, 0],
  );
});

test('any lights fit the uniforms, and their shadow maps lie apart in the atlas', () => {
  const metres = fc.integer({ min: -20, max: 20 });
  const point = fc.record({ x: metres, y: metres, z: metres });
  const values = fc.record({
    kind: fc.integer({ min: 0, max: 3 }),
    color: fc.constant(WHITE),
    intensity: fc.integer({ min: 1, max: 1000 }),
    positionM: point,
    direction: point,
    outerConeRad: fc.constantFrom(0, 0.5, Math.PI / 2),
  });
  const atlas = new Box2().setFromPoints([{ x: 0, y: 0 }, { x: 2048, y: 2048 }] as never); // prettier-ignore
  const lists = fc.oneof(fc.array(values), fc.array(values, { minLength: 170, maxLength: 200 }));
  const holds = fc.property(lists, (list) => {
    const lights = lightsOf(stateOf({ lights: list.map((v) => ({ visible: true, values: v })) }));
    const plan = planLights(lights, ROOM, VIEWER, 2048);
    const tiles = plan.flatMap((light) => light.tiles);
    assert.equal(plan.length, Math.min(list.length, MAX_LIGHTS));
    assert.ok(tiles.length <= MAX_TILES);
    assert.ok(tiles.every(({ worldToClip }) => worldToClip.elements.every(Number.isFinite)));
    const boxes = tiles.map(
      ({ corner, size }) => new Box2(corner, corner.clone().addScalar(size - 1)),
    );
    boxes.forEach((box, i) => {
      assert.ok(atlas.containsBox(box) && !boxes.slice(0, i).some((b) => b.intersectsBox(box)));
    });
  });
  fc.assert(holds, { seed: 1, numRuns: 40 });
});

test('the lamps nearest to the viewer keep their shadows', () => {
  const lights = Array.from({ length: 20 }, (_, i) => ({
    visible: true,
    values: { kind: LightKind.POINT, color: WHITE, intensity: 1, positionM: { x: 20 - i } },
  }));
  const plan = planLights(lightsOf(stateOf({ lights })), ROOM, VIEWER, 2048);
  assert.deepEqual(
    plan.map(({ tiles }) => tiles.length),
    lights.map((_, i) => (i < 10 ? 0 : 6)),
  );
});

test('a mirror reflects all, and the roughest layer 1 - ln 2 head on', () => {
  assertNear(ggxAlbedo(0.002, 0.5), [1 - 0.5 ** 5, 0.5 ** 5], 0.002);
  assertNear(ggxAlbedo(1, 1), [1 - Math.LN2, 0], 0.002);
});

test('exposure ignores black, lamps and deep shadows', () => {
  const stops = new Float32Array(200).fill(-100).fill(5, 100).fill(20, 185).fill(-9, 195);
  assert.equal(meterExposure(stops, 'nits'), 8);
  assert.equal(meterExposure(stops.subarray(0, 100), 'nits'), undefined);
  assert.deepEqual(meterDecades(Float32Array.of(30, 400, 1100).map(Math.log2)), [1, 3]);
});

test('exposure starts right, adapts to its goal, and can be held', () => {
  const meter = new LightMeter();
  const read = (nits: number, automatic = true) => {
    const stops = Float32Array.of(Math.log2(nits));
    meter.take({ brightness: stops, lux: stops }, 'nits', automatic);
  };
  read(64);
  assertNear([64 * meter.factor('nits')], [0.18]);
  read(1024);
  assert.ok(meter.adapt(0.05) && !meter.steady);
  while (meter.adapt(0.05));
  read(1, false);
  assert.ok(meter.steady);
  assertNear([1024 * meter.factor('nits')], [0.18]);
});

/** The frames that follow one change, on a GPU that takes `fullMs` for a frame of full size. */
function framesAfter(change: Change, fullMs: number): FramePlan[] {
  const pacer = new Pacer(fullMs < 100 ? 32 : 4);
  let nowMs = 0;
  const run = (): FramePlan[] => {
    const plans: FramePlan[] = [];
    for (; !pacer.finished; nowMs++) {
      const plan = pacer.next(nowMs);
      if (!plan) continue;
      plans.push(plan);
      pacer.ended(plan, (nowMs += fullMs * plan.scale ** 2));
    }
    return plans;
  };
  run();
  pacer.note(change, nowMs);
  return run();
}

test('a new exposure neither blurs the picture nor is metered again', () => {
  const plans = framesAfter('exposure', 1000).map(({ scale, metered }) => [scale, metered]);
  assert.deepEqual(plans, new Array(4).fill([1, false]));
});

test('a slow GPU moves at a low resolution, and then draws a sharp picture afresh', () => {
  const [moving, ...resting] = framesAfter('view', 1000);
  assert.equal(moving.scale, 0.25);
  assert.deepEqual(
    resting.map(({ scale, weight, metered }) => [scale, weight, metered]),
    [1, 2, 3, 4].map((n) => [1, 1 / n, n === 1]),
  );
});

test('frames that are reported together do not pass for fast ones', () => {
  const pacer = new Pacer(4);
  for (const plan of [...pacer.finish(0)]) pacer.ended(plan, 4000);
  pacer.note('view', 4000);
  assert.equal(pacer.next(4000)?.scale, 0.25);
});

test('a fast GPU keeps its resolution, and stops after its samples', () => {
  const scales = framesAfter('view', 10).map(({ scale }) => scale);
  assert.deepEqual(scales, new Array(32).fill(1));
});

test('assets are fetched once, again after a cut, and freed when unused', async (t) => {
  const asked: number[][] = [];
  const store = new AssetStore(
    {
      async loadAssets(ids, onAsset) {
        asked.push(ids.map(([byte]) => byte));
        await Promise.resolve();
        onAsset(ids[0], { kind: 'placements', toNode: new Float32Array() });
        if (ids.length > 1) throw new Error('cut');
      },
    },
    1024,
    () => undefined,
  );
  t.after(() => store.dispose());
  const { assets } = stateOf({ assets: [1, 2].map((byte) => ({ id: Uint8Array.of(byte) })) });
  store.want(assets);
  store.want(assets);
  assert.match(await until('it fails', () => store.error), /cut/);
  assert.equal(store.loaded, 0.5);
  await until('all is here', () => store.loaded === 1);
  assert.deepEqual([asked, store.error], [[[1, 2], [2]], undefined]);
  store.want(assets.slice(1));
  store.freeUnwanted();
  assert.deepEqual(
    assets.map(({ id }) => store.get(id, 'placements') !== undefined),
    [false, true],
  );
});
