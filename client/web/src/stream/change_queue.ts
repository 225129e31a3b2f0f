// The cells that a mirror has yet to take.
//
// It keeps only which version of each changed brick the mirror has, and works out the difference
// when that is taken. So a mirror that has stopped, as in a hidden tab, builds up no backlog.
import { NO_CELLS } from '../codec/batch_reader.js';
import { BRICK_SLOTS, QUANTIZED_WORDS, slotAt, type Brick, type BrickId } from '../codec/brick.js';
import { writeCell, writeWithdrawn } from '../codec/dequantize.js';
import { CELL_WORDS, type TakenChanges } from '../mirror/source.js';

/**
 * Withdrawn bricks are sure of this share of what is taken. More holds up the light of an edit,
 * which withdraws a view's detail; less leaves them in a mirror that can't keep up.
 */
const WITHDRAWAL_SHARE = 1 / 8;

interface Change {
  /** What the mirror was given last. */
  before?: Brick;
  after?: Brick;
}

function isSameCell(a: Int32Array, atA: number, b: Int32Array, atB: number): boolean {
  for (let i = 0; i < QUANTIZED_WORDS; i++) if (a[atA + i] !== b[atB + i]) return false;
  return true;
}

/** Returns how many words it has written. */
function writeChange(id: BrickId, { before, after }: Change, out: Uint32Array): number {
  const old = before?.cells ?? NO_CELLS;
  let from = 0;
  let to = 0;
  const withdrawBelow = (slot: number) => {
    for (; from < old.length && slotAt(old, from) < slot; from += QUANTIZED_WORDS) {
      writeWithdrawn(id, slotAt(old, from), out, to);
      to += CELL_WORDS;
    }
  };
  for (let at = 0; after && at < after.cells.length; at += QUANTIZED_WORDS) {
    const slot = slotAt(after.cells, at);
    withdrawBelow(slot);
    if (from < old.length && slotAt(old, from) === slot) {
      const isSame = isSameCell(old, from, after.cells, at);
      from += QUANTIZED_WORDS;
      if (isSame) continue;
    }
    writeCell(after, at, out, to);
    to += CELL_WORDS;
  }
  withdrawBelow(BRICK_SLOTS);
  return to;
}

export class ChangeQueue {
  /** In the order in which they came. A brick is in one of the two at most. */
  readonly #lit = new Map<BrickId, Change>();
  readonly #withdrawn = new Map<BrickId, Change>();
  readonly #scratch = new Uint32Array(BRICK_SLOTS * CELL_WORDS);
  /** The part of `#scratch` that has not been taken. */
  #rest = new Uint32Array();
  #clear = true;

  push(id: BrickId, before: Brick | undefined, after: Brick | undefined): void {
    const change = this.#lit.get(id) ?? this.#withdrawn.get(id) ?? { before };
    change.after = after;
    (after ? this.#withdrawn : this.#lit).delete(id);
    if (after) this.#lit.set(id, change);
    else if (change.before) this.#withdrawn.set(id, change);
  }

  take(out: Uint32Array): TakenChanges {
    const cells = Math.floor(out.length / CELL_WORDS);
    let words = this.#fill(this.#withdrawn, out, 0, Math.ceil(cells * WITHDRAWAL_SHARE));
    words = this.#fill(this.#lit, out, words, cells);
    words = this.#fill(this.#withdrawn, out, words, cells);
    const more = this.#rest.length + this.#lit.size + this.#withdrawn.size > 0;
    const clear = this.#clear;
    this.#clear = false;
    return { count: words / CELL_WORDS, clear, more };
  }

  /** Fills `out` from word `at` up to cell `end`, and returns the word that it has reached. */
  #fill(changes: Map<BrickId, Change>, out: Uint32Array, at: number, end: number): number {
    for (const entries = changes.entries(); at < end * CELL_WORDS;) {
      if (this.#rest.length === 0) {
        const next = entries.next();
        if (next.done) break;
        const [id, change] = next.value;
        changes.delete(id);
        this.#rest = this.#scratch.subarray(0, writeChange(id, change, this.#scratch));
      }
      const part = this.#rest.subarray(0, end * CELL_WORDS - at);
      out.set(part, at);
      at += part.length;
      this.#rest = this.#rest.subarray(part.length);
    }
    return at;
  }
}
