// The worker's half of a mirror.
import type { LightSource } from './source.js';

export declare class MirrorFeed {
  constructor(source: LightSource, port: MessagePort, tableSlots: number, probeSlots: number);
  /** The source has new changes, probes or views. */
  wake(): void;
  close(): void;
}
