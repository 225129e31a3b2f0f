// How format 1 guesses a cell from those before it.
import { BRICK_SLOTS } from '../brick.js';
import { AXES, MAX_PLANES, SlotCell, WallPlane } from '../wall_planes.js';

/** Guesses six numbers from those at lower slots. */
export class Neighbors {
  private readonly known = new Int32Array(BRICK_SLOTS / 32);
  private readonly values = new Int16Array(BRICK_SLOTS * 6);
  private last = -1;

  get empty(): boolean {
    return this.last < 0;
  }

  reset(): void {
    this.known.fill(0);
    this.last = -1;
  }

  /** Slots must ascend. The value wraps to 16 bits. */
  set(slot: number, i: number, value: number): void {
    this.known[slot >> 5] |= 1 << slot;
    this.values[6 * slot + i] = value;
    this.last = slot;
  }

  guessAt(slot: number, guess: Int32Array): void {
    const { values } = this;
    const left = (slot & 7) !== 0 && this.has(slot - 1);
    const below = (slot & 56) !== 0 && this.has(slot - 8);
    if (left && below) {
      const a = 6 * (slot - 1);
      const b = 6 * (slot - 8);
      for (let i = 0; i < 6; i++) guess[i] = (values[a + i] + values[b + i] + 1) >> 1;
      if (this.has(slot - 9)) guess[0] = (3 * (values[a] + values[b]) - 2 * values[b - 6] + 2) >> 2;
      return;
    }
    let source = this.last;
    if (below) source = slot - 8;
    else if (!left && (slot & 448) !== 0 && this.has(slot - 64)) source = slot - 64;
    for (let i = 0; i < 6; i++) guess[i] = source < 0 ? 0 : values[6 * source + i];
  }

  private has(slot: number): boolean {
    return (this.known[slot >> 5] & (1 << slot)) !== 0;
  }
}

const FIRST_CELL = new SlotCell();

/** The walls that a brick's cells have had so far, latest first. */
export class WallHistory {
  readonly planes = Array.from({ length: MAX_PLANES }, () => new WallPlane());
  size = 0;

  /** It starts with a wall through the centre of slot 0 for each axis. */
  reset(): void {
    this.size = AXES.length;
    AXES.forEach((axis, i) => this.planes[i].set(axis | (512 << 20), FIRST_CELL));
  }

  insert(wall: number, cell: SlotCell): void {
    this.size = Math.min(this.size + 1, MAX_PLANES);
    this.replace(this.size - 1, wall, cell);
  }

  /** Drops an entry, and puts the wall first. */
  replace(index: number, wall: number, cell: SlotCell): void {
    const plane = this.planes[index];
    for (let i = index; i > 0; i--) this.planes[i] = this.planes[i - 1];
    this.planes[0] = plane.set(wall, cell);
  }
}
