// The table's header: see RemoraHeader in remora_table.glsl.
import { scaleOf } from '../codec/demand.js';
import { clamp } from '../codec/maths.js';
import type { Lattice, Vec3, View } from '../types.js';
import { HEADER_ROWS, ROW_WORDS, WRITE_WORDS } from './layout.js';

/** The words of the writes that set a header. */
export const HEADER_WRITE_WORDS = HEADER_ROWS * WRITE_WORDS;

const FIRST_VIEW_ROW = 8;
/** kRemoraFarCells. */
const FAR_CELLS = 1e9;
const AXES = ['x', 'y', 'z'] as const;

/** Stands in until a source has named its own. The table is empty until then. */
export const NO_LATTICE: Lattice = { origin: { x: 0, y: 0, z: 0 }, cellSize: 1 };

/** What the table needs of a view: its position and its resolution scale. */
export interface Eye extends Vec3 {
  readonly scale: number;
}

export function eyeOf(view: View): Eye {
  const { x, y, z } = view.position;
  return { x, y, z, scale: scaleOf(view) };
}

export class Header {
  /** A write for each of its rows. */
  readonly writes = new Uint32Array(HEADER_WRITE_WORDS);
  readonly #words = new Uint32Array(HEADER_ROWS * ROW_WORDS);
  readonly #floats = new Float32Array(this.#words.buffer);

  constructor(tableSlots: number) {
    this.#words[3] = tableSlots;
    for (let row = 0; row < HEADER_ROWS; row++) this.writes[row * WRITE_WORDS] = row;
  }

  /** Returns whether that changed it. */
  set(lattice: Lattice, origin: Vec3, views: readonly View[]): boolean {
    const floats = this.#floats;
    AXES.forEach((axis, i) => {
      const exact = (origin[axis] - lattice.origin[axis]) / lattice.cellSize;
      const cells = clamp(exact, -FAR_CELLS, FAR_CELLS);
      this.#words[i] = Math.floor(cells);
      floats[ROW_WORDS + i] = (cells - Math.floor(cells)) * lattice.cellSize;
    });
    floats[ROW_WORDS + 3] = 1 / lattice.cellSize;
    this.#words[2 * ROW_WORDS] = views.length;
    views.map(eyeOf).forEach(({ x, y, z, scale }, i) => {
      const row = [x - origin.x, y - origin.y, z - origin.z, scale];
      floats.set(row, (FIRST_VIEW_ROW + i) * ROW_WORDS);
    });

    let changed = false;
    for (let i = 0; i < this.#words.length; i++) {
      const at = i + 1 + Math.floor(i / ROW_WORDS);
      changed ||= this.writes[at] !== this.#words[i];
      this.writes[at] = this.#words[i];
    }
    return changed;
  }
}
