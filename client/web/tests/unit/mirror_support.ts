// Cells, and a reader of the table that follows remora_table.glsl.
import { highKeyWord, lowKeyWord } from '../../src/codec/key.js';
import { hashKey } from '../../src/mirror/key_words.js';
import { ROW_WORDS, WRITE_WORDS, type Layout } from '../../src/mirror/layout.js';
import { CELL_WORDS } from '../../src/mirror/source.js';

export const LATTICE = { origin: { x: 0, y: 0, z: 0 }, cellSize: 0.25 };

/** A cell on the x axis. With a `light` of zero, its withdrawal. */
export function cellAt(x: number, light: number, level = 0): Uint32Array {
  const present = light === 0 ? 0 : 1 << 30;
  return Uint32Array.of(lowKeyWord(x, 0), highKeyWord(0, 0, level, 2), light, 0, 0, 0, 0, present);
}

export function homeOf(layout: Layout, cell: Uint32Array): number {
  return hashKey(cell[0], cell[1]) & (layout.tableSlots - 1);
}

/** The light of every slot that a shader's search finds under the cell's key. */
export function lightsOf(words: Uint32Array, layout: Layout, cell: Uint32Array): number[] {
  const home = homeOf(layout, cell);
  const lights = [];
  for (let hop = 0; hop < 32; hop++) {
    const at = layout.cellsAt + CELL_WORDS * ((home & ~31) | ((home + hop) & 31));
    const isLedTo = (words[layout.hopsAt + home] >>> hop) & 1;
    if (isLedTo && words[at] === cell[0] && words[at + 1] === cell[1]) lights.push(words[at + 2]);
  }
  return lights;
}

/** What a GPU does with writes. */
export function scatter(words: Uint32Array, writes: Uint32Array): void {
  for (let at = 0; at < writes.length; at += WRITE_WORDS) {
    words.set(writes.subarray(at + 1, at + WRITE_WORDS), writes[at] * ROW_WORDS);
  }
}
