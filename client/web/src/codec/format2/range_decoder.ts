// The range decoder of format 2, which probes use too.

export const CHANCE_BITS = 12;
export const FREQUENCY_BITS = 15;

/** A byte is read whenever the range falls below this. */
const LEAST_RANGE = 2 ** 24;

/** Once anything is wrong it stays damaged, and yields harmless values. */
export class RangeDecoder {
  private range = 2 ** 32 - 1;
  /** From the low end of the range. */
  private code = 0;
  private isSound = true;

  /** The code starts at `read`. */
  constructor(
    private readonly bytes: Uint8Array,
    private read: number,
  ) {
    for (let i = 0; i < 4; i++) this.takeByte();
  }

  /** Once all is decoded: where the code ends. */
  get end(): number {
    return this.read - 4 + (this.range >= 2 * LEAST_RANGE ? 1 : 2);
  }

  get damaged(): boolean {
    return !this.isSound || this.end > this.bytes.length;
  }

  require(condition: boolean): boolean {
    this.isSound &&= condition;
    return condition;
  }

  /** `chance` is that of a yes, in units of 2^-CHANCE_BITS. */
  bit(chance: number): boolean {
    const bound = (this.range >>> CHANCE_BITS) * chance;
    const yes = this.code < bound;
    if (yes) this.narrow(0, bound);
    else this.narrow(bound, this.range - bound);
    return yes;
  }

  /** One of `count` values that are equally likely. */
  uniform(count: number): number {
    const unit = (this.range / count) >>> 0;
    const value = this.unitsBelow(count, unit);
    this.narrow(unit * value, unit);
    return value;
  }

  /** `starts` has the sum of the frequencies before each symbol, and then their total. */
  symbol(starts: Uint16Array): number {
    const unit = this.range >>> FREQUENCY_BITS;
    const value = this.unitsBelow(1 << FREQUENCY_BITS, unit);
    let symbol = 0;
    while (starts[symbol + 1] <= value) symbol++;
    this.narrow(unit * starts[symbol], unit * (starts[symbol + 1] - starts[symbol]));
    return symbol;
  }

  private unitsBelow(limit: number, unit: number): number {
    const value = (this.code / unit) >>> 0;
    return this.require(value < limit) ? value : 0;
  }

  private narrow(start: number, size: number): void {
    this.code -= start;
    for (this.range = size; this.range < LEAST_RANGE; this.range *= 256) this.takeByte();
  }

  private takeByte(): void {
    const byte = this.read < this.bytes.length ? this.bytes[this.read] : 0;
    this.code = ((this.code << 8) | byte) >>> 0;
    this.read++;
  }
}
