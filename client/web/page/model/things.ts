// Questions about what a scene holds.
import { Matrix4, Quaternion, Vector3 } from 'three';
import { LightKind } from '../../src/generated/remora/v1/edit_pb.js';
import type {
  SceneLight,
  SceneMaterial,
  SceneNode,
  SceneState,
} from '../../src/generated/remora/v1/scene_pb.js';
import type { Vec3 } from '../../src/types.js';
import { BLACK, peak } from './color.js';

/** A sky of less than this, in cd/m², is a moonless night. */
const DARK_SKY_NITS = 0.01;

export const lightName = ({ name, id }: SceneLight): string => name || `Light ${id}`;
export const nodeName = ({ name, id }: SceneNode): string => name || `Object ${id}`;
export const materialName = ({ name, id }: SceneMaterial): string => name || `Material ${id}`;

export const isSun = (light: SceneLight): boolean => light.values?.kind === LightKind.DIRECTIONAL;
export const shines = ({ visible, values }: SceneLight): boolean =>
  visible && (values?.intensity ?? 0) * peak(values?.color ?? BLACK) > 0;

export const toPlain = ({ x, y, z }: Vec3): Vec3 => ({ x, y, z });

export function rotationOf({ values }: SceneNode): Quaternion {
  const q = values?.rotation;
  return new Quaternion(q?.x, q?.y, q?.z, q?.w).normalize();
}

/** Turns a camera or a light, which look along -Z. */
export function facing(forward: Vector3, up: Vector3): Quaternion {
  return new Quaternion().setFromRotationMatrix(new Matrix4().lookAt(new Vector3(), forward, up));
}

export function materialsOf(scene: SceneState, { mesh }: SceneNode): SceneMaterial[] {
  if (mesh === undefined) return [];
  return [...new Set(scene.meshes[mesh].primitives.map((part) => scene.materials[part.material]))];
}

/** It has something to show, and no light, sky or emissive surface to show it by. */
export function isUnlit(scene: SceneState): boolean {
  if (scene.lights.some(shines) || peak(scene.sky?.radianceNits ?? BLACK) > DARK_SKY_NITS) {
    return false;
  }
  const shown = scene.nodes.flatMap((node) => (node.visible ? materialsOf(scene, node) : []));
  return shown.length > 0 && shown.every((material) => peak(material.emissionNits ?? BLACK) === 0);
}

/** The first of "stem 1", "stem 2" and so on that none of the things has. */
export function unusedName(stem: string, things: readonly { name: string }[]): string {
  const used = new Set(things.map((thing) => thing.name));
  let number = 1;
  while (used.has(`${stem} ${number}`)) number++;
  return `${stem} ${number}`;
}
