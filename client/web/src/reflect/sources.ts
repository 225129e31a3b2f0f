// The bright parts of what a probe sees, as a few area lights. It follows
// client/reflect/sources.cc, which explains the numbers.
import { luminanceOf, type Triple } from '../codec/maths.js';
import {
  PROBE_SIZE,
  PROBE_TEXELS,
  SMALL_SIZE,
  smallTexel,
  type ProbeMaps,
} from '../codec/probe.js';
import { dot, normalize, texelDirection, texelSteradians } from './octahedral.js';

export const PROBE_SOURCES = 8;

/** What a texel has beyond this many times the median's luminance is bright. */
const BRIGHT_OVER_MEDIAN = 3;
/** What a difference in nearness counts for, against one in direction, in dividing the light. */
const NEARNESS_SCALE = 0.5;
/** A source's plane leans towards the probe as if it had this much more spread, squared. */
const PLANE_STIFFNESS = 0.002;

export interface Source {
  /** Radiance times solid angle, at the probe. */
  flux: Triple;
  /** Of its middle. */
  direction: Triple;
  /** The root mean square of its angles from that. */
  spread: number;
  /** Its nearness in a direction is the dot product with this. */
  plane: Triple;
}

export interface BrightLight {
  /** The part of each texel that the sources stand for. */
  radiance: Float32Array;
  /** PROBE_SOURCES at most. */
  sources: Source[];
}

/** A texel of the small maps. */
interface Patch {
  flux: Triple;
  /** Its direction, and its scaled nearness. */
  place: [...Triple, number];
}

class Cluster {
  readonly flux: Triple = [0, 0, 0];
  readonly mean = [0, 0, 0, 0];
  readonly variance = [0, 0, 0, 0];
  readonly error: number;
  /** Each patch's part of the luminance. */
  private readonly shares: number[];

  constructor(readonly patches: Patch[]) {
    const { flux, mean, variance } = this;
    for (const patch of patches) for (let c = 0; c < 3; c++) flux[c] += patch.flux[c];
    const total = luminanceOf(...flux);
    const shares = (this.shares = patches.map((patch) => luminanceOf(...patch.flux) / total));
    for (let axis = 0; axis < 4; axis++) {
      for (let i = 0; i < patches.length; i++) mean[axis] += shares[i] * patches[i].place[axis];
      for (let i = 0; i < patches.length; i++) {
        const offset = patches[i].place[axis] - mean[axis];
        variance[axis] += shares[i] * offset * offset;
      }
    }
    this.error = total * variance.reduce((a, b) => a + b);
  }

  toSource(): Source {
    const { mean, variance } = this;
    const direction = normalize([mean[0] + 1e-9, mean[1] + 1e-9, mean[2] + 1e-9]);
    const nearness = mean[3] / NEARNESS_SCALE;
    // The least-squares plane, as its difference from the one that faces the probe.
    const moments: Triple[] = [
      [PLANE_STIFFNESS, 0, 0],
      [0, PLANE_STIFFNESS, 0],
      [0, 0, PLANE_STIFFNESS],
    ];
    const excess: Triple = [0, 0, 0];
    this.patches.forEach(({ place: [x, y, z, scaled] }, p) => {
      const own: Triple = [x, y, z];
      const nearer = scaled / NEARNESS_SCALE - nearness * dot(own, direction);
      for (let i = 0; i < 3; i++) {
        excess[i] += this.shares[p] * own[i] * nearer;
        for (let k = 0; k < 3; k++) moments[i][k] += this.shares[p] * own[i] * own[k];
      }
    });
    const plane = solve(moments, excess).map((tilt, i) => tilt + nearness * direction[i]) as Triple;
    const spread = Math.sqrt(variance[0] + variance[1] + variance[2]);
    return { flux: this.flux, direction, spread, plane };
  }
}

function cross(a: Triple, b: Triple): Triple {
  return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
}

/** The weights with which three columns sum to `sum`, by Cramer's rule. */
function solve([a, b, c]: Triple[], sum: Triple): number[] {
  const volume = dot(a, cross(b, c));
  return [cross(b, c), cross(c, a), cross(a, b)].map((row) => dot(row, sum) / volume);
}

/** Fills `bright`, and returns the texels of the small maps that have some of it. */
function findPatches({ radiance, distances }: ProbeMaps, bright: Float32Array): Patch[] {
  const luminances = new Float32Array(PROBE_TEXELS);
  for (let i = 0; i < PROBE_TEXELS; i++) {
    luminances[i] = luminanceOf(radiance[3 * i], radiance[3 * i + 1], radiance[3 * i + 2]);
  }
  const limit = BRIGHT_OVER_MEDIAN * luminances.slice().sort()[PROBE_TEXELS / 2];

  const patches = new Map<number, Patch>();
  for (let i = 0; i < PROBE_TEXELS; i++) {
    if (luminances[i] <= limit) continue;
    const small = smallTexel(i);
    const patch = patches.get(small) ?? {
      flux: [0, 0, 0],
      place: [...texelDirection(small, SMALL_SIZE), NEARNESS_SCALE / distances[small]],
    };
    patches.set(small, patch);
    const steradians = texelSteradians(texelDirection(i, PROBE_SIZE), PROBE_SIZE);
    for (let c = 0; c < 3; c++) {
      bright[3 * i + c] = radiance[3 * i + c] * (1 - limit / luminances[i]);
      patch.flux[c] += bright[3 * i + c] * steradians;
    }
  }
  return [...patches.values()].filter(({ flux }) => luminanceOf(...flux) > 0);
}

function indexOfMost(numbers: number[]): number {
  return numbers.indexOf(Math.max(...numbers));
}

export function findSources(maps: ProbeMaps): BrightLight {
  const radiance = new Float32Array(3 * PROBE_TEXELS);
  const all = findPatches(maps, radiance);
  if (all.length === 0) return { radiance, sources: [] };

  // The cluster of most error is cut at its mean, across its widest axis.
  const clusters = [new Cluster(all)];
  while (clusters.length < PROBE_SOURCES) {
    const worst = indexOfMost(clusters.map(({ error }) => error));
    const { patches, mean, variance } = clusters[worst];
    const axis = indexOfMost(variance);
    const lower = patches.filter(({ place }) => place[axis] < mean[axis]);
    const upper = patches.filter(({ place }) => place[axis] >= mean[axis]);
    if (lower.length === 0 || upper.length === 0) break;
    clusters[worst] = new Cluster(lower);
    clusters.push(new Cluster(upper));
  }
  return { radiance, sources: clusters.map((cluster) => cluster.toSource()) };
}
