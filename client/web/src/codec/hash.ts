// XXH3 of 64 bits.
import { createXXHash3, type IHasher } from 'hash-wasm';

/** A saved state starts with this many bytes that name the hasher's build. */
const STATE_TAG_BYTES = 4;

/**
 * hash-wasm takes a new seed only through a promise. But each word of XXH3's first state is a
 * constant, plus or minus the seed, so the states of two seeds give that of any other at once.
 */
class SeededHasher {
  private readonly state: Uint8Array;
  private readonly view: DataView;
  private readonly terms: { at: number; constant: bigint; factor: bigint }[] = [];

  constructor(
    private readonly ofOne: IHasher,
    ofTwo: IHasher,
  ) {
    this.state = ofOne.save();
    this.view = new DataView(this.state.buffer);
    const next = new DataView(ofTwo.save().buffer);
    for (let at = STATE_TAG_BYTES; at + 8 <= this.state.length; at += 8) {
      const word = this.view.getBigUint64(at, true);
      const factor = BigInt.asIntN(64, next.getBigUint64(at, true) - word);
      if (factor !== 0n) this.terms.push({ at, constant: word - factor, factor });
    }
  }

  hash(bytes: Uint8Array, seed: bigint): bigint {
    for (const { at, constant, factor } of this.terms) {
      this.view.setBigUint64(at, constant + factor * seed, true);
    }
    return BigInt(`0x${this.ofOne.load(this.state).update(bytes).digest()}`);
  }
}

let hasher: SeededHasher;

export async function loadHash(): Promise<void> {
  hasher = new SeededHasher(await createXXHash3(1), await createXXHash3(2));
}

/** Call `loadCodec` first. */
export function hashOf(data: ArrayBufferView, seed = 0n): bigint {
  return hasher.hash(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), seed);
}
