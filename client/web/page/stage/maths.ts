// From the protocol's numbers to three.js's types.
import { Box3, Matrix4, Vector3 } from 'three';
import type { SceneState } from '../../src/generated/remora/v1/scene_pb.js';
import type { Rgb, Vec3 } from '../../src/types.js';

export function vectorOf(v: Vec3 | undefined): Vector3 {
  return new Vector3(v?.x, v?.y, v?.z);
}

export function colorOf(c: Rgb | undefined): Vector3 {
  return new Vector3(c?.r, c?.g, c?.b);
}

/** Transform `index` of a row of them, each of twelve numbers: three axes and an origin. */
export function transformAt(numbers: ArrayLike<number>, index = 0, out = new Matrix4()): Matrix4 {
  out.identity();
  if (numbers.length < 12 * (index + 1)) return out;
  for (let i = 0; i < 12; i++) out.elements[i + Math.floor(i / 3)] = numbers[12 * index + i];
  return out;
}

export function numbersOf(transform: Matrix4): number[] {
  return transform.elements.filter((_, i) => i % 4 !== 3);
}

export function sameNumbers(a: readonly number[], b: readonly number[]): boolean {
  return a === b || (a.length === b.length && a.every((number, i) => number === b[i]));
}

/** The box around the visible geometry, or the origin if there is none. */
export function boundsOf(state: SceneState): Box3 {
  const box = new Box3(vectorOf(state.lowM), vectorOf(state.highM));
  return box.isEmpty() ? new Box3(new Vector3(), new Vector3()) : box;
}

export interface Basis {
  right: Vector3;
  down: Vector3;
  forward: Vector3;
}

/** `forward` is a unit vector. If `up` is zero or lies along it, another stands in. */
export function basisOf(forward: Vector3, up = new Vector3(0, 1, 0)): Basis {
  const right = forward.clone().cross(up);
  if (right.length() < 1e-6) {
    const steep = Math.abs(forward.y) > 0.5;
    right.crossVectors(forward, steep ? new Vector3(0, 0, -1) : new Vector3(0, 1, 0));
  }
  right.normalize();
  return { right, down: forward.clone().cross(right), forward };
}

/** Point `index` of the R2 sequence, which covers a pixel evenly from its centre on. */
export function jitterAt(index: number): [x: number, y: number] {
  const along = (step: number): number => ((0.5 + step * index) % 1) - 0.5;
  return [along(0.7548776662466927), along(0.5698402909980532)];
}
