// Which bricks a client needs, and how much. It follows proto/codec/demand.cc, which explains the
// numbers, so that a server and a baked file give a view the same bricks.
import type { Lattice, Spot, Vec3, View } from '../types.js';
import {
  BRICK_WIDTH,
  brickFacing,
  brickLevel,
  brickLowCell,
  firstBrickOf,
  makeBrickId,
  REGION_WIDTH,
  regionOf,
  type BrickId,
  type RegionId,
} from './brick.js';
import { AIR, clamp, COORDINATE_LIMIT, LEVELS, type Triple } from './maths.js';

/** A moving view wants what it will read this much later too, up to so many cells ahead. */
export const LOOK_AHEAD_S = 0.5;
export const MAX_TRAVEL_CELLS = 64;
/** A view may move this far before it counts as moved, in cells of level 0. */
export const SLACK_CELLS = 2;
/** The filter reads a cell from up to this far outside it, and the view may have used its slack. */
const MARGIN_CELLS = 1 + SLACK_CELLS;
/** How far away a view of scale 1 reads the surface cells of a level, in those cells. */
const REACH_CELLS = 64;
/** Air cells are this many levels coarser than surface cells, and at least so wide. */
const AIR_LEVELS_COARSER = 2;
const MIN_AIR_CELL_M = 0.499;
/** A spot ranks with what lies at this remoteness, and reads cells within this many of it. */
const SPOT_REMOTENESS = 0.5;
const SPOT_RADIUS_CELLS = 0.6;

/** Where a view is, or is about to be. */
interface Eye {
  /** In cells of level 0. */
  position: Triple;
  reach: number;
}

/** A position in cells of level 0. */
export function locate({ origin, cellSize }: Lattice, { x, y, z }: Vec3): Triple {
  return [(x - origin.x) / cellSize, (y - origin.y) / cellSize, (z - origin.z) / cellSize];
}

/** A view's resolution scale, as the server bounds it. */
export function scaleOf({ resolutionScale }: View): number {
  return clamp(resolutionScale || 1, 1 / 16, 4);
}

function eyesOf(lattice: Lattice, view: View): Eye[] {
  const { position, velocity } = view;
  const reach = REACH_CELLS * scaleOf(view);
  const [x, y, z] = locate(lattice, position);
  const eyes: Eye[] = [{ position: [x, y, z], reach }];
  const speed = velocity ? Math.hypot(velocity.x, velocity.y, velocity.z) : 0;
  const travel = Math.min((speed * LOOK_AHEAD_S) / lattice.cellSize, MAX_TRAVEL_CELLS);
  if (velocity && travel > SLACK_CELLS) {
    const t = travel / speed;
    eyes.push({ position: [x + velocity.x * t, y + velocity.y * t, z + velocity.z * t], reach });
  }
  return eyes;
}

/** From a point in cells of level 0 to an aligned block, in cells of the block's level. */
function distanceToBlock(point: Triple, level: number, low: Triple, width: number): number {
  let sum = 0;
  for (let axis = 0; axis < 3; axis++) {
    const offset = point[axis] / (1 << level) - low[axis];
    const gap = offset - clamp(offset, 0, width);
    sum += gap * gap;
  }
  return Math.sqrt(sum);
}

/**
 * The first brick of each aligned block that meets a cube, within the lattice. The cube's middle is
 * in cells of level 0, and the other lengths are in cells of `level`.
 */
function blocksAround(middle: Triple, radius: number, level: number, width: number): BrickId[] {
  const limit = COORDINATE_LIMIT;
  const first = middle.map(
    (at) => Math.floor(clamp(at / (1 << level) - radius, -limit, limit)) & -width,
  );
  const last = middle.map((at) => Math.min(at / (1 << level) + radius, limit - 1));
  const ids: BrickId[] = [];
  for (let z = first[2]; z <= last[2]; z += width) {
    for (let y = first[1]; y <= last[1]; y += width) {
      for (let x = first[0]; x <= last[0]; x += width) ids.push(makeBrickId(x, y, z, level, 0));
    }
  }
  return ids;
}

function isInAir(id: BrickId): boolean {
  return brickFacing(id) >= AIR;
}

/** The first of the ids in its block that are in the air, or of those that are not. */
function spotKey(id: BrickId): BrickId {
  return id - brickFacing(id) + (isInAir(id) ? AIR : 0);
}

/** The least remoteness that any spot gives to each brick, by its `spotKey`, and to each region. */
class SpotDemand {
  readonly bricks = new Map<BrickId, number>();
  readonly regions = new Map<RegionId, number>();

  constructor(
    readonly lattice: Lattice,
    spots: readonly Spot[],
  ) {
    const finestAir = Math.ceil(Math.log2(MIN_AIR_CELL_M / lattice.cellSize));
    for (const { position, normal, footprint = 0 } of spots) {
      const cells = locate(lattice, position);
      const level = Math.floor(Math.log2(Math.max(Math.fround(footprint) / lattice.cellSize, 1)));
      if (normal && (normal.x || normal.y || normal.z)) this.add(cells, 0, level);
      this.add(cells, AIR, Math.max(level + AIR_LEVELS_COARSER, finestAir));
    }
  }

  private add(position: Triple, facing: number, finest: number): void {
    const lower = (map: Map<number, number>, key: number, remoteness: number) =>
      map.set(key, Math.min(remoteness, map.get(key) ?? Infinity));
    let remoteness = SPOT_REMOTENESS;
    for (let level = Math.min(finest, LEVELS - 1); level < LEVELS; level++, remoteness /= 2) {
      for (const id of blocksAround(position, SPOT_RADIUS_CELLS, level, BRICK_WIDTH)) {
        lower(this.bricks, id + facing, remoteness);
        lower(this.regions, regionOf(id), remoteness);
      }
    }
  }
}

/** Views move far more often than spots, of which there may be many. */
const spotDemands = new WeakMap<readonly Spot[], SpotDemand>();

/**
 * A brick's remoteness is its distance from the nearest view, over the distance up to which a view
 * reads its level. So bricks up to 1 are wanted, a parent is never more remote than its children,
 * and keeping the least remote ones lowers the resolution evenly. Spots count as near views.
 */
export class Demand {
  private readonly eyes: Eye[];
  private readonly spots: SpotDemand;

  /** All numbers must be finite, and the array of spots must never change. */
  constructor(lattice: Lattice, views: readonly View[], spots: readonly Spot[]) {
    this.eyes = views.flatMap((view) => eyesOf(lattice, view));
    const known = spotDemands.get(spots);
    this.spots = known?.lattice === lattice ? known : new SpotDemand(lattice, spots);
    spotDemands.set(spots, this.spots);
  }

  /** Infinite if there is neither a view nor a spot that reads the brick. */
  remoteness(id: BrickId): number {
    const share = isInAir(id) ? 1 / (1 << AIR_LEVELS_COARSER) : 1;
    const seen = this.fromEyes(id, BRICK_WIDTH, share);
    return Math.min(seen, this.spots.bricks.get(spotKey(id)) ?? Infinity);
  }

  /** The least that a brick of the region can have: any brick, or one in the air. */
  regionRemoteness(region: RegionId, inAir = false): number {
    const share = inAir ? 1 / (1 << AIR_LEVELS_COARSER) : 1;
    const seen = this.fromEyes(firstBrickOf(region), REGION_WIDTH, share);
    return Math.min(seen, this.spots.regions.get(region) ?? Infinity);
  }

  /** Every region that may hold a wanted brick, and some more. */
  regions(): Set<RegionId> {
    const regions = new Set(this.spots.regions.keys());
    for (const { position, reach } of this.eyes) {
      for (let level = 0; level < LEVELS; level++) {
        for (const id of blocksAround(position, reach + MARGIN_CELLS, level, REGION_WIDTH)) {
          regions.add(regionOf(id));
        }
      }
    }
    return regions;
  }

  private fromEyes(id: BrickId, width: number, shareOfReach: number): number {
    const low = brickLowCell(id);
    let least = Infinity;
    for (const { position, reach } of this.eyes) {
      const distance = distanceToBlock(position, brickLevel(id), low, width);
      least = Math.min(least, distance / (reach * shareOfReach + MARGIN_CELLS));
    }
    return Math.fround(least);
  }
}

export interface RankedBrick {
  id: BrickId;
  remoteness: number;
}

/** The order in which a table keeps bricks. Among equals the coarser go first. */
export function byRemoteness(a: RankedBrick, b: RankedBrick): number {
  return a.remoteness === b.remoteness ? b.id - a.id : a.remoteness - b.remoteness;
}
