// A scene as it will be once the server has applied some edits, so that a drag never lags.
import { create } from '@bufbuild/protobuf';
import { Matrix4, Quaternion } from 'three';
import type { Edit } from '../../src/client.js';
import {
  EditSchema,
  Vec3Schema,
  type LightValues,
  type NodeValues,
  type SetMaterial,
  type SetSky,
  type Vec3,
} from '../../src/generated/remora/v1/edit_pb.js';
import type {
  SceneLight,
  SceneMaterial,
  SceneNode,
  SceneSky,
  SceneState,
} from '../../src/generated/remora/v1/scene_pb.js';
import { numbersOf, transformAt, vectorOf } from './maths.js';

const MATERIAL_VALUES = [
  'baseColor',
  'emissionNits',
  'alpha',
  'alphaMode',
  'alphaCutoff',
  'transmission',
  'doubleSided',
  'normalScale',
  'metallic',
  'roughness',
] as const satisfies (keyof SetMaterial & keyof SceneMaterial)[];

/** `base` with the values that `change` has. */
function merged<T extends object>(base: T | undefined, change: T | undefined): T {
  const present = Object.entries(change ?? {}).filter(([, value]) => value !== undefined);
  return { ...base, ...Object.fromEntries(present) } as T;
}

function placed(node: SceneNode, values: NodeValues, parent: SceneNode | undefined): SceneNode {
  const { x = 0, y = 0, z = 0, w = 1 } = values.rotation ?? {};
  const toParent = new Matrix4().compose(
    vectorOf(values.translationM),
    new Quaternion(x, y, z, w).normalize(),
    vectorOf(values.scale ?? { x: 1, y: 1, z: 1 }),
  );
  return {
    ...node,
    values,
    toWorld: numbersOf(transformAt(parent?.toWorld ?? []).multiply(toParent)),
    visible: !values.hidden && (parent?.visible ?? true),
    shadowless: !!values.noShadow || (parent?.shadowless ?? false),
  };
}

/** The values of a light after its node has moved. */
function carried(values: LightValues, from: SceneNode, to: SceneNode): LightValues {
  const before = transformAt(from.toWorld);
  if (before.determinant() === 0) return values;
  const move = transformAt(to.toWorld).multiply(before.invert());
  const turned = (v: Vec3 | undefined): Vec3 =>
    create(Vec3Schema, { ...vectorOf(v).transformDirection(move) });
  return {
    ...values,
    positionM: create(Vec3Schema, { ...vectorOf(values.positionM).applyMatrix4(move) }),
    direction: turned(values.direction),
    up: turned(values.up),
  };
}

/** A change of kind is left to the server, as the brightness that comes with it is in another unit. */
function withSky(sky: SceneSky, change: SetSky): SceneSky {
  const { radianceNits, rotationRad, extractSun, physical, panorama, panoramaAsset } = change;
  const switches = physical && physical.on !== !!sky.physical;
  if (switches || panorama !== undefined || panoramaAsset) return sky;
  return merged<Partial<SceneSky>>(sky, {
    [sky.physical ? 'physicalFactor' : 'radianceNits']: radianceNits,
    physical: sky.physical && merged(sky.physical, physical),
    rotationRad,
    extractSun,
  }) as SceneSky;
}

/** Applies `setSky`, and each `setNode`, `setLight` and `setMaterial` that names an id, to a copy. */
export function anticipated(state: SceneState, edits: readonly Edit[]): SceneState {
  if (edits.length === 0) return state;
  const ofNodes = new Map<number | undefined, NodeValues>();
  const ofLights = new Map<number | undefined, LightValues>();
  const ofMaterials = new Map<number | undefined, SetMaterial>();
  let { sky } = state;
  for (const { change } of edits.map((edit) => create(EditSchema, edit))) {
    if (change.case === 'setNode') {
      const id = change.value.node?.id;
      ofNodes.set(id, merged(ofNodes.get(id), change.value.values));
    } else if (change.case === 'setLight') {
      const id = change.value.light?.id;
      ofLights.set(id, merged(ofLights.get(id), change.value.values));
    } else if (change.case === 'setMaterial') {
      const id = change.value.material?.id;
      ofMaterials.set(id, merged(ofMaterials.get(id), change.value));
    } else if (change.case === 'setSky') {
      sky &&= withSky(sky, change.value);
    }
  }

  const before = new Map(state.nodes.map((node) => [node.id, node]));
  const after = new Map(before);
  for (const node of state.nodes) {
    const parent = after.get(node.parent);
    if (!ofNodes.has(node.id) && parent === before.get(node.parent)) continue;
    after.set(node.id, placed(node, merged(node.values, ofNodes.get(node.id)), parent));
  }

  const lights = state.lights.map((light): SceneLight => {
    const [from, to] = [before.get(light.node), after.get(light.node)];
    if (!light.values || (from === to && !ofLights.has(light.id))) return light;
    const moved = from && to && from !== to ? carried(light.values, from, to) : light.values;
    const values = merged(moved, ofLights.get(light.id));
    return { ...light, values, visible: !values.muted && (to?.visible ?? true) };
  });

  const materials = state.materials.map((material) => {
    const change = ofMaterials.get(material.id);
    if (!change) return material;
    const values = Object.fromEntries(MATERIAL_VALUES.map((name) => [name, change[name]]));
    return merged(material, values as Partial<SceneMaterial>) as SceneMaterial;
  });
  return { ...state, nodes: [...after.values()], lights, materials, sky };
}
