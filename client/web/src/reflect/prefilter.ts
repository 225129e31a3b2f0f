// Filters a probe's radiance for rough surfaces. It follows client/reflect/prefilter.cc, and the
// constants of remora_probe_buffer.glsl.
import type { Triple } from '../codec/maths.js';
import { PROBE_SIZE, PROBE_TEXELS } from '../codec/probe.js';
import { dot, normalize, texelDirection, texelSteradians } from './octahedral.js';

/** The sides of the maps of radiance, from a mirror's to that of an alpha of 1. */
export const MAP_SIZES = [PROBE_SIZE, 32, 24, 16, 12, 8];
const ALPHA_PER_MAP = 2.1;
const TAIL_FROM = 0.05;

/**
 * A lobe reads a square of texels as one if the square is no wider than this share of its angle
 * from the lobe's middle, or of the lobe's own width. Smaller takes more time and memory; larger
 * draws steps around a bright lamp.
 */
const WIDEST_SQUARE = 0.4;
/** The largest squares are this many on a side of the map. */
const ROOTS_PER_SIDE = 4;

/** A node of a quadtree over the sharpest map. Its texels come first, then ever larger squares. */
interface Square {
  direction: Triple;
  steradians: number;
  children: number[];
}

function makeSquares(): Square[] {
  const squares = Array.from({ length: PROBE_TEXELS }, (_, texel): Square => {
    const direction = texelDirection(texel, PROBE_SIZE);
    return { direction, steradians: texelSteradians(direction, PROBE_SIZE), children: [] };
  });
  for (let size = PROBE_SIZE / 2; size >= ROOTS_PER_SIDE; size /= 2) {
    const finer = squares.length - 4 * size * size;
    for (let texel = 0; texel < size * size; texel++) {
      const first = finer + Math.floor(texel / size) * 4 * size + (texel % size) * 2;
      const children = [first, first + 1, first + 2 * size, first + 2 * size + 1];
      const sum: Triple = [0, 0, 0];
      let steradians = 0;
      for (const child of children.map((index) => squares[index])) {
        for (let i = 0; i < 3; i++) sum[i] += child.direction[i] * child.steradians;
        steradians += child.steradians;
      }
      squares.push({ direction: normalize(sum), steradians, children });
    }
  }
  return squares;
}

/** `RemoraLobeWeight` */
function lobeWeight(alpha: number, cosine: number): number {
  const root = 1 + (alpha * alpha - 1) * 0.5 * (1 + cosine);
  return cosine / (root * root);
}

/** The squares that one texel of a rough map reads. */
interface Lobe {
  /** Where each one's flux begins. */
  places: Uint16Array;
  /** For each its weight, and the part of that which sources have instead. */
  weights: Float32Array;
}

function makeLobe(squares: Square[], middle: Triple, alpha: number): Lobe {
  const tailCosine = 1 - TAIL_FROM * (1 - alpha);
  const places: number[] = [];
  const weights: number[] = [];
  let total = 0;
  const visit = (index: number): void => {
    const { direction, steradians, children } = squares[index];
    const cosine = dot(direction, middle);
    const width = Math.sqrt(steradians);
    if (cosine < -width) return;
    const angle = Math.sqrt(Math.max(2 - 2 * cosine, 0));
    if (children.length > 0 && width > WIDEST_SQUARE * Math.max(angle, Math.min(2 * alpha, 1))) {
      children.forEach(visit);
    } else if (cosine > 0) {
      places.push(6 * index);
      weights.push(lobeWeight(alpha, cosine), lobeWeight(alpha, Math.min(cosine, tailCosine)));
      total += lobeWeight(alpha, cosine) * steradians;
    }
  };
  for (let root = 1; root <= ROOTS_PER_SIDE ** 2; root++) visit(squares.length - root);
  return {
    places: new Uint16Array(places),
    weights: new Float32Array(weights.map((weight) => weight / total)),
  };
}

/** The same for all probes. */
class Prefilter {
  private readonly squares = makeSquares();
  private readonly lobes = MAP_SIZES.slice(1).map((size, i, rough) => {
    const alpha = ALPHA_PER_MAP ** (i + 1 - rough.length);
    return Array.from({ length: size * size }, (_, texel) =>
      makeLobe(this.squares, texelDirection(texel, size), alpha),
    );
  });
  /** For each square, the colour of all its light and then that of the bright part. */
  private readonly flux = new Float32Array(6 * this.squares.length);

  filter(radiance: Float32Array, bright: Float32Array): Float32Array[] {
    this.sumFlux(radiance, bright);
    return [radiance, ...this.lobes.map((lobes) => this.filterMap(lobes))];
  }

  private sumFlux(radiance: Float32Array, bright: Float32Array): void {
    const { flux, squares } = this;
    for (let i = 0; i < PROBE_TEXELS; i++) {
      for (let c = 0; c < 3; c++) {
        flux[6 * i + c] = radiance[3 * i + c] * squares[i].steradians;
        flux[6 * i + 3 + c] = bright[3 * i + c] * squares[i].steradians;
      }
    }
    flux.fill(0, 6 * PROBE_TEXELS);
    for (let i = PROBE_TEXELS; i < squares.length; i++) {
      for (const child of squares[i].children) {
        for (let c = 0; c < 6; c++) flux[6 * i + c] += flux[6 * child + c];
      }
    }
  }

  private filterMap(lobes: Lobe[]): Float32Array {
    const { flux } = this;
    const map = new Float32Array(3 * lobes.length);
    for (let texel = 0; texel < lobes.length; texel++) {
      const { places, weights } = lobes[texel];
      let r = 0;
      let g = 0;
      let b = 0;
      for (let tap = 0; tap < places.length; tap++) {
        const at = places[tap];
        const weight = weights[2 * tap];
        const tail = weights[2 * tap + 1];
        r += flux[at] * weight - flux[at + 3] * tail;
        g += flux[at + 1] * weight - flux[at + 4] * tail;
        b += flux[at + 2] * weight - flux[at + 5] * tail;
      }
      map[3 * texel] = Math.max(r, 0);
      map[3 * texel + 1] = Math.max(g, 0);
      map[3 * texel + 2] = Math.max(b, 0);
    }
    return map;
  }
}

/** A client without reflections never makes it. */
let prefilter: Prefilter | undefined;

/**
 * The maps of MAP_SIZES, by rows and without borders. Each direction has the mean over a GGX lobe
 * whose normal and view are that direction. The lobe's tail leaves out the `bright` part.
 */
export function prefilterProbe(radiance: Float32Array, bright: Float32Array): Float32Array[] {
  return (prefilter ??= new Prefilter()).filter(radiance, bright);
}
