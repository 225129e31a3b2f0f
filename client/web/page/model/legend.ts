// The legend of the false colours, for the screen and for a saved picture.
import type { LuxScale } from '../stage/stage.js';
import { formatLux } from './numbers.js';

/** More run into each other on a phone. */
const MAX_LABELS = 5;

/** A share is a place along the ramp, from 0 to 1. */
export interface Legend {
  colors: { share: number; color: string }[];
  labels: { share: number; text: string }[];
}

/** The scale's ends are powers of ten. */
export function legendOf(scale: LuxScale): Legend {
  const [low, high] = [scale[0], scale[scale.length - 1]].map(({ lux }) => Math.log10(lux));
  const decades = Math.round(high - low);
  const stride = Math.ceil(decades / (MAX_LABELS - 1));
  return {
    colors: scale.map(({ lux, color }) => ({
      share: (Math.log10(lux) - low) / (high - low),
      color,
    })),
    labels: Array.from({ length: Math.floor(decades / stride) + 1 }, (_, i) => ({
      share: (i * stride) / decades,
      text: formatLux(10 ** (low + i * stride)),
    })),
  };
}
