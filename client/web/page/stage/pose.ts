// Poses a rigged mesh, as `Rig` in scene.proto defines it.
import { Matrix3, Matrix4, Vector3 } from 'three';
import type { Asset } from '../../src/client.js';
import { transformAt } from './maths.js';

export type GeometryAsset = Extract<Asset, { kind: 'geometry' }>;

export interface Pose {
  jointMatrices: readonly number[];
  morphWeights: readonly number[];
}

export function posed(geometry: GeometryAsset, pose: Pose): GeometryAsset {
  const { rig } = geometry;
  if (!rig) return geometry;
  const positions = (rig.positions.length > 0 ? rig.positions : geometry.positions).slice();
  const normals = (rig.normals.length > 0 ? rig.normals : geometry.normals).slice();
  pose.morphWeights.slice(0, rig.morphTargets.length).forEach((weight, target) => {
    if (weight === 0) return;
    const offsets = rig.morphTargets[target];
    for (let i = 0; i < positions.length; i++) positions[i] += weight * offsets[i];
  });

  const joints = Array.from({ length: pose.jointMatrices.length / 12 }, (_, joint) =>
    transformAt(pose.jointMatrices, joint),
  );
  const [still, blend, turn, v] = [new Matrix4(), new Matrix4(), new Matrix3(), new Vector3()];
  for (let vertex = 0; rig.influences > 0 && vertex < positions.length / 3; vertex++) {
    blend.elements.fill(0);
    for (let i = vertex * rig.influences; i < (vertex + 1) * rig.influences; i++) {
      const { elements } = joints[rig.joints[i]] ?? still;
      for (let e = 0; e < 16; e++) blend.elements[e] += rig.weights[i] * elements[e];
    }
    // The last element is the sum of the weights, which this divides by.
    v.fromArray(positions, 3 * vertex).applyMatrix4(blend);
    v.toArray(positions, 3 * vertex);
    if (normals.length === 0) continue;
    v.fromArray(normals, 3 * vertex).applyNormalMatrix(turn.getNormalMatrix(blend));
    v.toArray(normals, 3 * vertex);
  }
  return { ...geometry, positions, normals };
}
