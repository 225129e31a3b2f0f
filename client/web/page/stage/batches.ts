// A scene's meshes. All copies of a geometry that share a material are drawn by one call.
import {
  Box3,
  BufferAttribute,
  BufferGeometry,
  Camera,
  InstancedMesh,
  Matrix4,
  Scene,
  Sphere,
  Vector3,
  type WebGLRenderer,
} from 'three';
import type { SceneNode, SceneState } from '../../src/generated/remora/v1/scene_pb.js';
import { keyOf, type AssetStore } from './assets.js';
import type { Paint, Pass } from './materials.js';
import { sameNumbers, transformAt } from './maths.js';
import { posed, type GeometryAsset, type Pose } from './pose.js';

// Glass is drawn node by node, from back to front, up to this many. More take more draw calls, and
// with fewer, panes that overlap blend in the wrong order.
const MAX_SORTED_GLASS = 256;

/** A node's part in a batch. */
interface Member {
  node: SceneNode;
  placements?: Float32Array;
}

function sameMember(a: Member | undefined, b: Member | undefined): boolean {
  if (!a || !b) return false;
  return a.placements === b.placements && sameNumbers(a.node.toWorld, b.node.toWorld);
}

function countOf({ placements }: Member): number {
  return placements ? Math.floor(placements.length / 12) : 1;
}

/** Each matrix is valid until the next. */
export function* transformsOf(member: Member): Generator<Matrix4> {
  const [toWorld, out] = [transformAt(member.node.toWorld), new Matrix4()];
  for (let i = 0; i < countOf(member); i++) {
    yield transformAt(member.placements ?? [], i, out).premultiply(toWorld);
  }
}

/** A geometry on the GPU, in one pose. */
class Shape {
  readonly geometry = new BufferGeometry();
  readonly box: Box3;

  constructor(
    asset: GeometryAsset,
    readonly pose?: Pose,
  ) {
    const { positions, normals, uv0, uv1, colors, indices } = pose ? posed(asset, pose) : asset;
    const add = (name: string, numbers: Float32Array, size: number): void => {
      if (numbers.length > 0) this.geometry.setAttribute(name, new BufferAttribute(numbers, size));
    };
    const position = new BufferAttribute(positions, 3);
    // three.js reads it by the first name, which the shaders use for something else.
    this.geometry.setAttribute('position', position).setAttribute('vertex', position);
    add('vertex_normal', normals, 3);
    add('vertex_color', colors, 4);
    add('uv', uv0, 2);
    add('uv1', uv1, 2);
    this.geometry.setIndex(new BufferAttribute(indices, 1));
    // Glass has two materials, and each draws all of it.
    for (const material of [0, 1]) this.geometry.addGroup(0, indices.length, material);
    this.box = new Box3().setFromBufferAttribute(position);
  }

  boxOf(member: Member): Box3 {
    const [all, one] = [new Box3(), new Box3()];
    for (const toWorld of transformsOf(member)) all.union(one.copy(this.box).applyMatrix4(toWorld));
    return all;
  }
}

function samePose(a: Pose | undefined, b: Pose | undefined): boolean {
  if (!a || !b) return a === b;
  return (
    sameNumbers(a.jointMatrices, b.jointMatrices) && sameNumbers(a.morphWeights, b.morphWeights)
  );
}

interface Lineup {
  shape: Shape;
  paint: Paint;
  castsShadow: boolean;
  members: Member[];
}

export interface Batch extends Lineup {
  mesh: InstancedMesh;
  box: Box3;
}

function meshOf({ shape, members }: Lineup): Pick<Batch, 'mesh' | 'box'> {
  const count = members.reduce((sum, member) => sum + countOf(member), 0);
  const mesh = new InstancedMesh(shape.geometry, [], count);
  const box = members.reduce((all, member) => all.union(shape.boxOf(member)), new Box3());
  // Instances are relative to their middle, so they keep their precision far from the origin.
  const middle = box.getCenter(mesh.position);
  const toMiddle = new Matrix4().makeTranslation(middle.clone().negate());
  let next = 0;
  for (const member of members) {
    for (const toWorld of transformsOf(member)) {
      mesh.setMatrixAt(next++, toWorld.premultiply(toMiddle));
    }
  }
  mesh.boundingSphere = new Sphere(new Vector3(), box.getSize(new Vector3()).length() / 2);
  return { mesh, box };
}

export class Batches {
  private batches = new Map<string, Batch>();
  private shapes = new Map<string, Shape>();
  // The eye is its origin, and a pass's whole projection is the camera's.
  private readonly scene = new Scene();
  private readonly camera = new Camera();

  constructor() {
    this.scene.matrixWorldAutoUpdate = false;
  }

  [Symbol.iterator](): Iterator<Batch> {
    return this.batches.values();
  }

  /** Leaves out what has not arrived. Returns the boxes in which shadows have changed. */
  update(state: SceneState, paints: readonly Paint[], assets: AssetStore): Box3[] {
    const [lastBatches, lastShapes] = [this.batches, this.shapes];
    this.shapes = new Map();
    this.batches = new Map();
    const changed: Box3[] = [];
    for (const [key, lineup] of this.lineUp(state, paints, assets, lastShapes)) {
      const last = lastBatches.get(key);
      const moved = movedBoxes(last, lineup);
      const { mesh, box } = last && moved.length === 0 ? last : meshOf(lineup);
      this.batches.set(key, { ...lineup, mesh, box });
      if (mesh !== last?.mesh) this.scene.add(mesh);
      if (!lineup.castsShadow) continue;
      for (const each of lineup.paint.shadowChanged ? [box, ...moved] : moved) changed.push(each);
    }
    for (const [key, { mesh, box, castsShadow }] of lastBatches) {
      if (!this.batches.has(key) && castsShadow) changed.push(box);
      if (this.batches.get(key)?.mesh !== mesh) mesh.removeFromParent().dispose();
    }
    for (const [key, shape] of lastShapes) {
      if (this.shapes.get(key) !== shape) shape.geometry.dispose();
    }
    return changed;
  }

  /** Call it after `update`, and whenever the eye has moved. */
  placeEye(eye: Vector3): void {
    for (const { mesh } of this) {
      mesh.matrixWorld.makeTranslation(eye.clone().negate().add(mesh.position));
    }
  }

  draw(renderer: WebGLRenderer, pass: Pass, eyeToClip: Matrix4): void {
    let any = false;
    for (const { mesh, paint, castsShadow } of this) {
      const material = pass !== 'shadow' || castsShadow ? paint.materialFor(pass) : undefined;
      mesh.visible = material !== undefined;
      mesh.material = material ?? [];
      any ||= mesh.visible;
    }
    this.camera.projectionMatrix.copy(eyeToClip);
    if (any) renderer.render(this.scene, this.camera);
  }

  dispose(): void {
    for (const { mesh } of this) mesh.dispose();
    for (const { geometry } of this.shapes.values()) geometry.dispose();
  }

  private lineUp(
    state: SceneState,
    paints: readonly Paint[],
    assets: AssetStore,
    lastShapes: ReadonlyMap<string, Shape>,
  ): Map<string, Lineup> {
    const meshes = state.meshes.map(({ primitives }) =>
      primitives.flatMap(({ geometry, material }) => {
        const [asset, paint] = [assets.get(geometry, 'geometry'), paints.at(material)];
        return asset && paint ? [{ id: keyOf(geometry), asset, paint }] : [];
      }),
    );
    const lineups = new Map<string, Lineup>();
    let glass = 0;
    for (const node of state.nodes) {
      if (node.mesh === undefined) continue;
      const placements = assets.get(node.placements, 'placements')?.toNode;
      if (node.placements.length > 0 && !placements?.length) continue;
      const isPosed = node.jointMatrices.length + node.morphWeights.length > 0;
      for (const { id, asset, paint } of meshes.at(node.mesh) ?? []) {
        const pose = isPosed && asset.rig ? node : undefined;
        const shapeKey = `${pose?.id ?? 0} ${id}`;
        const known = this.shapes.get(shapeKey) ?? lastShapes.get(shapeKey);
        const shape = known && samePose(known.pose, pose) ? known : new Shape(asset, pose);
        this.shapes.set(shapeKey, shape);
        if (!node.visible || shape.box.isEmpty()) continue;

        const alone = paint.isGlass && glass++ < MAX_SORTED_GLASS ? node.id : 0;
        const key = `${paint.values.id} ${node.shadowless} ${alone} ${shapeKey}`;
        const lineup = lineups.get(key);
        const member = { node, placements };
        if (lineup) lineup.members.push(member);
        else lineups.set(key, { shape, paint, castsShadow: !node.shadowless, members: [member] });
      }
    }
    return lineups;
  }
}

/** Where the members that differ were, and where they are. */
function movedBoxes(last: Lineup | undefined, next: Lineup): Box3[] {
  const boxes: Box3[] = [];
  for (let i = 0; i < Math.max(last?.members.length ?? 0, next.members.length); i++) {
    const [before, after] = [last?.members.at(i), next.members.at(i)];
    if (last?.shape === next.shape && sameMember(before, after)) continue;
    if (last && before) boxes.push(last.shape.boxOf(before));
    if (after) boxes.push(next.shape.boxOf(after));
  }
  return boxes;
}
