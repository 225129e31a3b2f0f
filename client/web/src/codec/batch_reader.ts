// What the decoders of all brick formats share.
import { RemoraError } from '../types.js';
import {
  BRICK_SLOTS,
  isBrickId,
  isTintBrick,
  LIGHT_WORD,
  QUANTIZED_WORDS,
  type Brick,
  type BrickId,
} from './brick.js';

/** The brick that the decoder holds under an id. */
export type FindBase = (id: BrickId) => Brick | undefined;

export const NO_CELLS = new Int32Array();

export function damaged(): RemoraError {
  return new RemoraError('data-loss', 'a damaged batch of bricks');
}

export function unZigZag(value: number): number {
  return (value >> 1) ^ -(value & 1);
}

/** Takes bytes and Protocol Buffers' varints off the front of a run of bytes. */
export class ByteReader {
  at = 0;

  constructor(readonly bytes: Uint8Array) {}

  get done(): boolean {
    return this.at >= this.bytes.length;
  }

  byte(): number {
    if (this.done) throw damaged();
    return this.bytes[this.at++];
  }

  number(maxBytes = 3): number {
    let number = 0;
    for (let i = 0, worth = 1; i < maxBytes; i++, worth *= 128) {
      const byte = this.byte();
      number += (byte & 127) * worth;
      if (byte < 128) return number;
    }
    throw damaged();
  }

  signed(): number {
    return unZigZag(this.number());
  }
}

/** The cells of the brick that is being decoded. */
export const draft = new Int32Array(BRICK_SLOTS * QUANTIZED_WORDS);
const draftHalves = new Int16Array(draft.buffer);

/** Wraps to 16 bits. */
export function setDraftLight(at: number, i: number, value: number): void {
  draftHalves[2 * (at + LIGHT_WORD) + i] = value;
}

export function copyToDraft(base: Int32Array, from: number, to: number, words: number): void {
  for (let i = 0; i < words; i++) draft[to + i] = base[from + i];
}

/** Gathers the bricks of a batch as they are decoded, and enforces what every batch keeps to. */
export class BatchReader {
  readonly bricks: Brick[] = [];
  private cells = 0;

  constructor(
    private readonly hasTints: boolean,
    readonly maxCells: number,
    private readonly findBase?: FindBase,
  ) {}

  takeId(bytes: ByteReader): BrickId {
    const last = this.bricks.at(-1)?.id;
    const id = (last ?? 0) + bytes.number(8);
    if (id === last || !isBrickId(id) || (isTintBrick(id) && !this.hasTints)) throw damaged();
    return id;
  }

  base(id: BrickId): Int32Array {
    const held = this.findBase?.(id);
    if (!held) throw new RemoraError('data-loss', `a change to brick ${id}, which is not held`);
    return held.cells;
  }

  /** Takes the first `words` of the draft. */
  add(id: BrickId, words: number): void {
    if (words === 0) throw damaged();
    this.cells += words / QUANTIZED_WORDS;
    if (this.cells > this.maxCells) {
      const message = `a batch of bricks has more than ${this.maxCells} cells`;
      throw new RemoraError('resource-exhausted', message);
    }
    this.bricks.push({ id, cells: draft.slice(0, words) });
  }
}
