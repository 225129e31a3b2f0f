// Linear Rec. 709 colours, as pickers and temperatures show them.
import { Color, Matrix3, Vector3 } from 'three';
import type { Rgb } from '../../src/types.js';

export const BLACK: Rgb = { r: 0, g: 0, b: 0 };
export const WHITE: Rgb = { r: 1, g: 1, b: 1 };

/** The range over which `kelvinToRgb` follows a black body, and the steps that a slider offers. */
export const KELVIN = { min: 1000, max: 15000, step: 50 };

// prettier-ignore
const XYZ_TO_RGB = new Matrix3(
  3.2409699, -1.5373832, -0.4986108,
  -0.9692436, 1.8759675, 0.0415551,
  0.0556301, -0.203977, 1.0569715,
);

export const luminance = ({ r, g, b }: Rgb): number => 0.2126 * r + 0.7152 * g + 0.0722 * b;
export const peak = ({ r, g, b }: Rgb): number => Math.max(r, g, b);
export const scaled = ({ r, g, b }: Rgb, by: number): Rgb => ({ r: r * by, g: g * by, b: b * by });

/** In sRGB, as a colour input has it. A light's colour may pass 1, and is then scaled down. */
export function toHex(color: Rgb): string {
  const { r, g, b } = scaled(color, 1 / Math.max(peak(color), 1));
  return `#${new Color(r, g, b).getHexString()}`;
}

export function fromHex(hex: string): Rgb {
  const { r, g, b } = new Color(hex);
  return { r, g, b };
}

/** A black body's colour with a luminance of 1, by Krystek's fit (1985) in CIE 1960 (u, v). */
export function kelvinToRgb(t: number): Rgb {
  const u =
    (0.860117757 + (1.54118254e-4 + 1.28641212e-7 * t) * t) /
    (1 + (8.42420235e-4 + 7.08145163e-7 * t) * t);
  const v =
    (0.317398726 + (4.22806245e-5 + 4.20481691e-8 * t) * t) /
    (1 + (-2.89741816e-5 + 1.61456053e-7 * t) * t);
  const xyz = new Vector3(3 * u, 2 * v, 4 - u - 10 * v);
  const [r, g, b] = xyz.applyMatrix3(XYZ_TO_RGB).clampScalar(0, Infinity);
  return scaled({ r, g, b }, 1 / luminance({ r, g, b }));
}

export function nearestKelvin(color: Rgb): number {
  const hue = ({ r, g, b }: Rgb) => new Vector3(r, g, b).normalize();
  const wanted = hue(color);
  let nearest = { kelvin: KELVIN.min, distance: Infinity };
  for (let kelvin = KELVIN.min; kelvin <= KELVIN.max; kelvin += KELVIN.step) {
    const distance = hue(kelvinToRgb(kelvin)).distanceTo(wanted);
    if (distance < nearest.distance) nearest = { kelvin, distance };
  }
  return nearest.kelvin;
}
