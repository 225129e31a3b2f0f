// The worker's copy of a mirror's texture, which knows the rows that the GPU lacks.
import { ROW_WORDS, WRITE_WORDS } from './layout.js';

export class Image {
  /** Change them only with `set`. */
  readonly words: Uint32Array;
  readonly #isChanged: Uint8Array;
  #changed: number[] = [];

  constructor(rows: number) {
    this.words = new Uint32Array(rows * ROW_WORDS);
    this.#isChanged = new Uint8Array(rows);
  }

  get changedRows(): number {
    return this.#changed.length;
  }

  set(at: number, word: number): void {
    if (this.words[at] === word >>> 0) return;
    this.words[at] = word;
    const row = Math.floor(at / ROW_WORDS);
    if (!this.#isChanged[row]) this.#changed.push(row);
    this.#isChanged[row] = 1;
  }

  setAll(at: number, words: Uint32Array): void {
    for (let i = 0; i < words.length; i++) this.set(at + i, words[i]);
  }

  /** Puts a write for each changed row into `out`. No row comes twice, so their order is free. */
  takeWrites(out: Uint32Array): void {
    let at = 0;
    for (const row of this.#changed) {
      out[at] = row;
      for (let i = 0; i < ROW_WORDS; i++) out[at + 1 + i] = this.words[row * ROW_WORDS + i];
      this.#isChanged[row] = 0;
      at += WRITE_WORDS;
    }
    this.#changed = [];
  }
}
