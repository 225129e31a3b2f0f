// The views and spots that a client wants light for, as they cross from the main thread.
import { LOOK_AHEAD_S, MAX_TRAVEL_CELLS, scaleOf, SLACK_CELLS } from '../codec/demand.js';
import type { Spot, Vec3, View } from '../types.js';
import { checkList, refuse } from './errors.js';

const MAX_VIEWS = 8;
const MAX_SPOTS = 65_536;

// When a view counts as moved. proto/codec/demand.cc explains these, and the server goes by them.
const SLACK_TURN_COSINE = 0.98;
const STILL_SPEED_M_S = 0.25;

/** The protocol has single precision for most numbers. */
const LARGEST = 3e38;
const ZERO: Vec3 = { x: 0, y: 0, z: 0 };
/** A spot's position, normal and footprint. */
const SPOT_NUMBERS = 7;

export type FullView = Required<View>;

function isSize(size: number): boolean {
  return typeof size === 'number' && size >= 0 && size < LARGEST;
}

function isVector(v: Vec3 | undefined): boolean {
  return !!v && typeof (v.x + v.y + v.z) === 'number' && length(v) < LARGEST;
}

function refuseMalformed(what: string, index: number): never {
  refuse(`${what} ${index} needs a position, finite numbers and no negative size`);
}

const copy = ({ x, y, z }: Vec3): Vec3 => ({ x, y, z });
const dot = (a: Vec3, b: Vec3): number => a.x * b.x + a.y * b.y + a.z * b.z;
const length = (v: Vec3): number => Math.sqrt(dot(v, v));

/** Between `a` and `b`, each times its factor. */
function distance(a: Vec3, b: Vec3, timesA = 1, timesB = 1): number {
  const along = (axis: keyof Vec3) => a[axis] * timesA - b[axis] * timesB;
  return Math.hypot(along('x'), along('y'), along('z'));
}

/** Checks them, and copies them, as a caller's vectors are usually changed in place. */
export function readViews(views: readonly View[]): FullView[] {
  checkList(views, 'views', MAX_VIEWS);
  return views.map((view, index) => {
    const { position, forward = ZERO, velocity = ZERO, resolutionScale = 1 } = view;
    if (![position, forward, velocity].every(isVector) || !isSize(resolutionScale)) {
      refuseMalformed('view', index);
    }
    return {
      position: copy(position),
      forward: copy(forward),
      velocity: copy(velocity),
      resolutionScale: scaleOf(view),
    };
  });
}

function isAlike(p: FullView, q: FullView, cellSize: number): boolean {
  const [pForward, qForward] = [length(p.forward), length(q.forward)];
  const [pSpeed, qSpeed] = [length(p.velocity), length(q.velocity)];
  const lookAheadS = (speed: number) =>
    Math.min(LOOK_AHEAD_S, (MAX_TRAVEL_CELLS * cellSize) / speed);
  const slack = SLACK_CELLS * cellSize;
  return (
    dot(p.forward, q.forward) >= SLACK_TURN_COSINE * pForward * qForward &&
    (pForward === 0) === (qForward === 0) &&
    p.resolutionScale === q.resolutionScale &&
    pSpeed < STILL_SPEED_M_S === qSpeed < STILL_SPEED_M_S &&
    distance(p.position, q.position) < slack &&
    distance(p.velocity, q.velocity, lookAheadS(pSpeed), lookAheadS(qSpeed)) < 2 * slack
  );
}

/** Whether they differ enough to change which bricks are wanted. */
export function viewsDiffer(
  a: readonly FullView[],
  b: readonly FullView[],
  cellSize: number,
): boolean {
  return a.length !== b.length || !a.every((view, i) => isAlike(view, b[i], cellSize));
}

/** Checks them too. One array crosses to the worker far faster than many objects. */
export function packSpots(spots: readonly Spot[]): Float64Array {
  checkList(spots, 'spots', MAX_SPOTS);
  const packed = new Float64Array(spots.length * SPOT_NUMBERS);
  spots.forEach(({ position: p, normal: n = ZERO, footprint = 0 }, index) => {
    if (!isVector(p) || !isVector(n) || !isSize(footprint)) refuseMalformed('spot', index);
    packed.set([p.x, p.y, p.z, n.x, n.y, n.z, footprint], index * SPOT_NUMBERS);
  });
  return packed;
}

export function unpackSpots(packed: Float64Array): Required<Spot>[] {
  const vectorAt = (at: number) => ({ x: packed[at], y: packed[at + 1], z: packed[at + 2] });
  return Array.from({ length: packed.length / SPOT_NUMBERS }, (_, index) => {
    const at = index * SPOT_NUMBERS;
    return { position: vectorAt(at), normal: vectorAt(at + 3), footprint: packed[at + 6] };
  });
}

/** As the protocol has vectors. */
export function numbersOf({ x, y, z }: Vec3 = ZERO): number[] {
  return [x, y, z];
}

/** The fields of a `SpotBatch`, of which a `DirectRequest` has the first two. */
export function spotFields(
  spots: readonly Spot[],
): Record<'positionsM' | 'normals' | 'footprintsM', number[]> {
  return {
    positionsM: spots.flatMap((spot) => numbersOf(spot.position)),
    normals: spots.flatMap((spot) => numbersOf(spot.normal)),
    footprintsM: spots.map((spot) => spot.footprint ?? 0),
  };
}
