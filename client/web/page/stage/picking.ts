// Finds the surface that a ray meets, and the box around a node.
import {
  Box3,
  DoubleSide,
  MathUtils,
  Matrix3,
  Matrix4,
  Ray,
  Vector2,
  Vector3,
  type BufferGeometry,
  type Intersection,
} from 'three';
import { MeshBVH } from 'three-mesh-bvh';
import {
  SceneTexture_Wrap as Wrap,
  type SceneState,
} from '../../src/generated/remora/v1/scene_pb.js';
import { transformsOf, type Batch } from './batches.js';
import type { Paint } from './materials.js';
import { transformAt } from './maths.js';

export interface Hit {
  nodeId: number;
  materialId: number;
  position: Vector3;
  /** Geometric, on the side that is seen. */
  normal: Vector3;
}

const trees = new WeakMap<BufferGeometry, MeshBVH>();
let texelReader: OffscreenCanvasRenderingContext2D | null | undefined;

function treeOf(geometry: BufferGeometry): MeshBVH {
  // `indirect` leaves the indices, which the GPU has, in their order.
  const tree = trees.get(geometry) ?? new MeshBVH(geometry, { indirect: true });
  trees.set(geometry, tree);
  return tree;
}

function texelAt(place: number, wrap: Wrap, size: number): number {
  if (wrap === Wrap.REPEAT) place = MathUtils.euclideanModulo(place, 1);
  if (wrap === Wrap.MIRROR) place = MathUtils.pingpong(place);
  return MathUtils.clamp(Math.floor(place * size), 0, size - 1);
}

function isHole({ cutoff, values, bitmap }: Paint, hit: Intersection): boolean {
  const use = values.baseColorTexture;
  if (cutoff === 0 || !use || !bitmap) return values.alpha < cutoff;
  texelReader ??= new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  if (!texelReader) return false;
  const [a = 1, b = 0, c = 0, d = 1, e = 0, f = 0] = use.uvTransform;
  const { x: u, y: v } = (use.uvSet === 0 ? hit.uv : hit.uv1) ?? new Vector2();
  const x = texelAt(a * u + c * v + e, use.wrapU, bitmap.width);
  const y = texelAt(b * u + d * v + f, use.wrapV, bitmap.height);
  texelReader.clearRect(0, 0, 1, 1);
  texelReader.drawImage(bitmap, x, y, 1, 1, 0, 0, 1, 1);
  return (values.alpha * texelReader.getImageData(0, 0, 1, 1).data[3]) / 255 < cutoff;
}

function nearestHit(batches: Batch[], ray: Ray): Hit | undefined {
  let nearest: Hit | undefined;
  let reach = Infinity;
  const [toLocal, local] = [new Matrix4(), new Ray()];
  const distanceTo = ({ box }: Batch): number => box.distanceToPoint(ray.origin);
  // Near batches first, so that those behind a hit need no tree.
  for (const batch of batches.sort((a, b) => distanceTo(a) - distanceTo(b))) {
    if (distanceTo(batch) > reach || !ray.intersectsBox(batch.box)) continue;
    const { shape, paint } = batch;
    for (const member of batch.members) {
      for (const toWorld of transformsOf(member)) {
        if (toWorld.determinant() === 0) continue;
        local.copy(ray).applyMatrix4(toLocal.copy(toWorld).invert());
        if (!local.intersectsBox(shape.box)) continue;
        for (const hit of treeOf(shape.geometry).raycast(local, DoubleSide)) {
          const position = hit.point.applyMatrix4(toWorld);
          if (!hit.face || position.distanceTo(ray.origin) >= reach || isHole(paint, hit)) continue;
          const normal = hit.face.normal.applyNormalMatrix(new Matrix3().getNormalMatrix(toWorld));
          if (normal.dot(ray.direction) > 0) normal.negate();
          reach = position.distanceTo(ray.origin);
          nearest = { nodeId: member.node.id, materialId: paint.values.id, position, normal };
        }
      }
    }
  }
  return nearest;
}

/** It passes through cut-outs, and through glass that has a surface behind it. */
export function pick(batches: Iterable<Batch>, ray: Ray): Hit | undefined {
  const among = (glass: boolean): Batch[] =>
    [...batches].filter(({ paint }) => paint.isGlass === glass);
  return nearestHit(among(false), ray) ?? nearestHit(among(true), ray);
}

/** A node that shows nothing has a box of no size at its origin. An unknown one's is empty. */
export function boxOf(batches: Iterable<Batch>, state: SceneState, nodeId: number): Box3 {
  const box = new Box3();
  const node = state.nodes.find(({ id }) => id === nodeId);
  if (!node) return box;
  const family = new Set([nodeId]);
  for (const { id, parent } of state.nodes) if (family.has(parent)) family.add(id);
  for (const { shape, members } of batches) {
    for (const member of members) if (family.has(member.node.id)) box.union(shape.boxOf(member));
  }
  const origin = new Vector3().setFromMatrixPosition(transformAt(node.toWorld));
  return box.isEmpty() ? box.expandByPoint(origin) : box;
}
