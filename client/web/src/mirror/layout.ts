// Where things lie in a mirror's texture. Its texels are rows of four words, counted along its
// lines. They hold the buffer of remora_table.glsl, and after it that of remora_probe_buffer.glsl.

export const ROW_WORDS = 4;
export const HEADER_ROWS = 16;
/** Texels in a line. Every WebGL 2 and WebGPU device in use has textures this wide. */
export const WIDTH_BITS = 12;
export const WIDTH = 1 << WIDTH_BITS;

/** A write to the texture takes this many words: the row's number, and its words. */
export const WRITE_WORDS = 1 + ROW_WORDS;

// As in remora_probe_buffer.glsl.
export const PROBE_WORDS = 8005;
export const PROBE_INDEX_WORDS = 4;
export const CUBE_WORDS = 6;

/** One slot more for so many probes. With fewer spare ones, fades are cut short; more cost memory. */
const PROBES_PER_SPARE_SLOT = 32;

/** At most two thirds of the entries in the table of cubes are used, so that a search ends soon. */
export function cubeEntries(cubes: number): number {
  return 2 ** (32 - Math.clz32(cubes + (cubes >> 1)));
}

/** The maps of so many slots begin at this word of the probes' buffer. */
export function firstMapWord(slots: number): number {
  return PROBE_INDEX_WORDS + slots + CUBE_WORDS * cubeEntries(8 * slots);
}

export class Layout {
  /** With the spare ones, for probes that fade out. */
  readonly probeSlots: number;
  // These count words from the texture's start.
  readonly cellsAt = HEADER_ROWS * ROW_WORDS;
  readonly hopsAt: number;
  readonly probesAt: number;
  readonly height: number;

  constructor(
    readonly tableSlots: number,
    probes: number,
  ) {
    this.probeSlots = probes + Math.ceil(probes / PROBES_PER_SPARE_SLOT);
    this.hopsAt = this.cellsAt + 2 * ROW_WORDS * tableSlots;
    this.probesAt = this.hopsAt + tableSlots;
    const words = this.probesAt + firstMapWord(this.probeSlots) + this.probeSlots * PROBE_WORDS;
    this.height = Math.ceil(words / ROW_WORDS / WIDTH);
  }

  get rows(): number {
    return WIDTH * this.height;
  }
}
