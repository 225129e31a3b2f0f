// Which probe lies in which slot, from frame to frame. Probes fade in and out, so that nothing pops.
import type { Image } from './image.js';
import { firstMapWord, PROBE_INDEX_WORDS, PROBE_WORDS, type Layout } from './layout.js';
import { makeProbeIndex, slotWord } from './probe_index.js';
import type { ShadedProbe } from './source.js';

const FULL_WEIGHT = 255;
/**
 * What a probe's weight gains or loses in a frame. More shows as a pop; less lets a walker pass a
 * probe before it counts.
 */
const FADE_PER_FRAME = 15;

interface Slot {
  probe?: ShadedProbe;
  weight: number;
  isHeld: boolean;
}

export class ProbeSlots {
  /** The image shows the last probes as they are. */
  upToDate = true;

  readonly #image: Image;
  readonly #start: number;
  readonly #slots: Slot[];
  readonly #slotOf = new Map<bigint, number>();
  #probes: readonly ShadedProbe[] = [];
  /** Dropped when a probe comes or goes. */
  #index?: Uint32Array;

  /** The image must be blank, which shaders read as having no probes. */
  constructor(image: Image, layout: Layout) {
    this.#image = image;
    this.#start = layout.probesAt;
    this.#slots = Array.from({ length: layout.probeSlots }, () => ({ weight: 0, isHeld: false }));
  }

  /** Takes one frame's step towards `probes`. */
  advance(probes: readonly ShadedProbe[], mostUploads: number): void {
    if (this.#slots.length === 0 || (this.upToDate && probes === this.#probes)) return;
    this.#probes = probes;
    const due = this.#markHeld(probes);
    for (const probe of due.slice(0, mostUploads)) this.#upload(probe);
    const faded = this.#fade();
    this.upToDate = faded && due.length <= mostUploads;

    const index = (this.#index ??= makeProbeIndex(this.#slots.map((slot) => slot.probe)));
    this.#slots.forEach((slot, i) => {
      index[PROBE_INDEX_WORDS + i] = slotWord(slot.probe, slot.weight);
    });
    this.#image.setAll(this.#start, index);
  }

  /** Returns the probes that are new or changed. */
  #markHeld(probes: readonly ShadedProbe[]): ShadedProbe[] {
    for (const slot of this.#slots) slot.isHeld = false;
    return probes.filter((probe) => {
      const known = this.#slotOf.get(probe.key);
      if (known === undefined) return true;
      this.#slots[known].isHeld = true;
      return this.#slots[known].probe !== probe;
    });
  }

  #upload(probe: ShadedProbe): void {
    const number = this.#slotOf.get(probe.key) ?? this.#claim(probe.key);
    Object.assign(this.#slots[number], { probe, isHeld: true });
    const maps = this.#start + firstMapWord(this.#slots.length);
    this.#image.setAll(maps + number * PROBE_WORDS, probe.words);
  }

  /** Takes an empty slot, or else the one that has faded most. */
  #claim(key: bigint): number {
    const worth = this.#slots.map((slot) => (slot.isHeld ? Infinity : slot.weight));
    const number = worth.indexOf(Math.min(...worth));
    this.#empty(this.#slots[number]);
    this.#slotOf.set(key, number);
    return number;
  }

  #empty(slot: Slot): void {
    if (slot.probe) this.#slotOf.delete(slot.probe.key);
    Object.assign(slot, { probe: undefined, weight: 0 });
    this.#index = undefined;
  }

  /** Returns whether all fades have ended. */
  #fade(): boolean {
    let ended = true;
    for (const slot of this.#slots) {
      if (!slot.probe) continue;
      const step = slot.isHeld ? FADE_PER_FRAME : -FADE_PER_FRAME;
      slot.weight = Math.min(slot.weight + step, FULL_WEIGHT);
      if (slot.weight <= 0) this.#empty(slot);
      else ended &&= slot.isHeld && slot.weight === FULL_WEIGHT;
    }
    return ended;
  }
}
