// Format 2's walls. The same plane tends to cross many cells, and the walls of a curved surface are
// turned a little from each other. All numbers here are part of the format.
import { AXES, joinWall, MAX_PLANES, NORMAL_MASK, SlotCell, WallPlane } from '../wall_planes.js';
import { Question, type ModelDecoder } from './model_decoder.js';

const THIS_PLANE = new Question(-28);
const FROM_AXIS = new Question(-8);
const TURNS = new Question(24);

// The offsets between which a plane is asked about, and below which it passes through the cell.
const LEAST_OFFSET = 320;
const MOST_OFFSET = 1023;
const NEAR_OFFSET = 704;
/** How far an offset may be from its guess, in what counts as the same plane. */
const MOST_NUDGE = 8;

// Spreads, where a wall follows an axis and where it follows another plane.
const AXIS_NUDGE_SPREAD = -80;
const NUDGE_SPREAD = -48;
const AXIS_TURN_SPREAD = 224;
const TURN_SPREAD = 208;
// For the offset of a new plane.
const OFFSET_GUESS = 544;
const OFFSET_SPREAD = 208;

class KnownPlane extends WallPlane {
  isAxis = false;
  /** It has been seen twice, or lies along the axes. */
  isFlat = false;
  /** The slot whose wall it last was. */
  slot = -1;
}

/** Follows the walls of a brick's cells, by ascending slot. */
export class WallModel {
  /** A ring, in which the newest plane has the age 0. */
  private readonly planes = Array.from({ length: MAX_PLANES }, () => new KnownPlane());
  private readonly cell = new SlotCell();
  private newest = 0;
  private size = 0;
  private facing = 0;

  reset(facing: number): void {
    this.facing = facing;
    this.size = 0;
  }

  read(coder: ModelDecoder, slot: number): number {
    const cell = this.cell.moveTo(this.facing, slot);
    let asked = false;
    for (let age = 0; age < this.size; age++) {
      const plane = this.planeOf(age);
      const x = Math.abs(cell.x - plane.x);
      const y = Math.abs(cell.y - plane.y);
      const z = Math.abs(cell.z - plane.z);
      const isFar = (x | y | z) > 1;
      if ((isFar && !plane.isFlat) || plane.slot === slot) continue;
      const offset = plane.offsetIn(cell);
      if (offset < LEAST_OFFSET || offset > MOST_OFFSET) continue;
      const place = -12 * +(x + y + z !== 1) - 8 * +isFar + 8 * +(offset < NEAR_OFFSET);
      if (coder.answer(THIS_PLANE, place + 20 * +plane.isFlat - 4 * +asked)) {
        const spread = plane.isAxis ? AXIS_NUDGE_SPREAD : NUDGE_SPREAD;
        return plane.normal | joinWall(0, 0, coder.value(4 * offset, spread));
      }
      asked = true;
    }
    return this.readTurned(coder);
  }

  /** Moves the wall's plane to this cell if it is known, and adds it otherwise. */
  add(wall: number, slot: number): void {
    const cell = this.cell.moveTo(this.facing, slot);
    let plane = this.find(wall, cell);
    if (plane) {
      plane.isFlat = true;
    } else {
      this.newest = (this.newest - 1) & (MAX_PLANES - 1);
      this.size = Math.min(this.size + 1, MAX_PLANES);
      plane = this.planeOf(0);
      plane.isFlat = plane.isAxis = AXES.includes(wall & NORMAL_MASK);
    }
    plane.set(wall, cell).slot = slot;
  }

  private planeOf(age: number): KnownPlane {
    return this.planes[(this.newest + age) & (MAX_PLANES - 1)];
  }

  private find(wall: number, cell: SlotCell): KnownPlane | undefined {
    for (let age = 0; age < this.size; age++) {
      const plane = this.planeOf(age);
      if (plane.normal !== (wall & NORMAL_MASK)) continue;
      if (Math.abs(plane.offsetIn(cell) - (wall >> 20)) <= MOST_NUDGE) return plane;
    }
    return undefined;
  }

  private readTurned(coder: ModelDecoder): number {
    const fromAxis = this.size === 0 || coder.answer(FROM_AXIS);
    const normal = fromAxis ? AXES[coder.uniform(AXES.length)] : this.readSource(coder).normal;
    const spread = fromAxis ? AXIS_TURN_SPREAD : TURN_SPREAD;
    let x = normal & 1023;
    let y = normal >> 10;
    const turnsX = coder.answer(TURNS, -16 * +fromAxis);
    if (turnsX) x = coder.value(4 * x, spread);
    if (coder.answer(TURNS, -16 * +fromAxis - 16 * +!turnsX)) y = coder.value(4 * y, spread);
    return joinWall(x, y, coder.value(4 * OFFSET_GUESS, OFFSET_SPREAD));
  }

  private readSource(coder: ModelDecoder): KnownPlane {
    const value = coder.value(0, 0);
    const age = (value << 1) ^ (value >> 31);
    return this.planeOf(coder.require(age < this.size) ? age : 0);
  }
}
