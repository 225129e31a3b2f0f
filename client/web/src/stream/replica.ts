// A client's bricks and probes, from a server or from a file: the bases of a server's differences,
// and the source of a mirror's cells. They stay here whatever the GPU evicts.
import { cellCount, type Brick, type BrickId } from '../codec/brick.js';
import { byRemoteness, Demand } from '../codec/demand.js';
import type { Probe } from '../codec/probe.js';
import type { CellLattice } from '../generated/remora/v1/stream_pb.js';
import type { LightSource, ShadedProbe, TakenChanges } from '../mirror/source.js';
import { shadeProbe } from '../reflect/shaded_probe.js';
import type { Lattice, Spot, View } from '../types.js';
import { ChangeQueue } from './change_queue.js';

/** Nothing unless it has a finite origin and a positive cell size. */
export function readLattice(message: CellLattice | undefined): Lattice | undefined {
  const { originM: [x, y, z] = [], cellSizeM: cellSize = 0 } = message ?? {};
  const isSound = [x, y, z, cellSize].every(Number.isFinite) && cellSize > 0;
  return isSound ? { origin: { x, y, z }, cellSize } : undefined;
}

export function isSameLattice(a: Lattice | undefined, b: Lattice | undefined): boolean {
  if (!a || !b) return a === b;
  const [p, q] = [a.origin, b.origin];
  return a.cellSize === b.cellSize && p.x === q.x && p.y === q.y && p.z === q.z;
}

export class Replica implements LightSource {
  /** What the client wants. A change replaces the array. */
  views: readonly View[] = [];
  spots: readonly Spot[] = [];

  #lattice?: Lattice;
  readonly #bricks = new Map<BrickId, Brick>();
  #cells = 0;
  /** There is none until a mirror has asked for all. */
  #changes?: ChangeQueue;
  readonly #heldProbes = new Map<bigint, Probe & ShadedProbe>();
  #probes?: readonly ShadedProbe[];

  /** Whoever fills it keeps within these. `probeSlots` is zero without reflections. */
  constructor(
    readonly tableCells: number,
    readonly probeSlots: number,
  ) {}

  get lattice(): Lattice | undefined {
    return this.#lattice;
  }

  get bricks(): ReadonlyMap<BrickId, Brick> {
    return this.#bricks;
  }

  get cells(): number {
    return this.#cells;
  }

  get heldProbes(): ReadonlyMap<bigint, Probe> {
    return this.#heldProbes;
  }

  get probes(): readonly ShadedProbe[] {
    return (this.#probes ??= [...this.#heldProbes.values()]);
  }

  /** Another lattice than before forgets everything. */
  setLattice(lattice: Lattice): void {
    if (isSameLattice(this.#lattice, lattice)) return;
    this.#lattice = lattice;
    this.clear();
  }

  clear(): void {
    this.#bricks.clear();
    this.#cells = 0;
    this.#heldProbes.clear();
    this.#probes = undefined;
    if (this.#changes) this.redeliverAll();
  }

  /** Put coarse bricks first, as the others fall back on them. */
  put(brick: Brick): void {
    const old = this.#bricks.get(brick.id);
    this.#bricks.set(brick.id, brick);
    this.#cells += cellCount(brick) - (old ? cellCount(old) : 0);
    this.#changes?.push(brick.id, old, brick);
  }

  remove(id: BrickId): void {
    const old = this.#bricks.get(id);
    if (!old) return;
    this.#bricks.delete(id);
    this.#cells -= cellCount(old);
    this.#changes?.push(id, old, undefined);
  }

  putProbe(probe: Probe): void {
    let words: Uint32Array | undefined;
    this.#heldProbes.set(probe.key, {
      ...probe,
      // Shading is slow, so it waits for a mirror, which takes only a few probes for each frame.
      get words() {
        return (words ??= shadeProbe(probe).words);
      },
    });
    this.#probes = undefined;
  }

  removeProbe(key: bigint): void {
    if (this.#heldProbes.delete(key)) this.#probes = undefined;
  }

  takeChanges(out: Uint32Array): TakenChanges {
    if (!this.#changes || !this.#lattice) return { count: 0, clear: false, more: false };
    return this.#changes.take(out);
  }

  redeliverAll(): void {
    this.#changes = new ChangeQueue();
    for (const brick of this.#leastRemoteFirst()) {
      this.#changes.push(brick.id, undefined, brick);
    }
  }

  #leastRemoteFirst(): Brick[] {
    if (!this.#lattice) return [];
    const demand = new Demand(this.#lattice, this.views, this.spots);
    return Array.from(this.#bricks, ([id, brick]) => ({
      id,
      brick,
      remoteness: demand.remoteness(id),
    }))
      .sort(byRemoteness)
      .map(({ brick }) => brick);
  }
}
