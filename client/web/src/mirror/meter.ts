// The light meter's queries and answers, as rows of four floats:
//
//   query    position, footprint or -1 | normal | shading normal | direction, roughness or -1
//   answer   irradiance, found | reflection | level, confidence
import { RemoraError, type Rgb, type Spot, type Vec3 } from '../types.js';

export const QUERY_FLOATS = 16;
export const ANSWER_FLOATS = 12;

/** A point to measure. Without a footprint, it has that of the client's views. */
export interface MeterSpot extends Spot {
  /** By default `normal`. In mid-air and without one, the light is the mean over all directions. */
  shadingNormal?: Vec3;
  /** Also measures what arrives from this direction, for this glTF roughness. */
  reflect?: { direction: Vec3; roughness: number };
}

/** The light at a point. It leaves out what comes straight from punctual lights. */
export interface Reading {
  /** In lux. */
  irradiance: Rgb;
  found: boolean;
  level: number;
  confidence: number;
  /** In cd/m², for a spot with `reflect`. */
  reflection?: Rgb;
}

function unit({ x, y, z }: Vec3 = { x: 0, y: 0, z: 0 }): number[] {
  const length = Math.hypot(x, y, z) || 1;
  return [x / length, y / length, z / length];
}

export function packQueries(spots: readonly MeterSpot[], origin: Vec3): Float32Array<ArrayBuffer> {
  const queries = new Float32Array(spots.length * QUERY_FLOATS);
  spots.forEach(({ position: { x, y, z }, normal, footprint, shadingNormal, reflect }, i) => {
    const query = [
      ...[x - origin.x, y - origin.y, z - origin.z, footprint ?? -1],
      ...[...unit(normal), 0],
      ...[...unit(shadingNormal ?? normal), 0],
      ...[...unit(reflect?.direction), reflect ? Math.max(reflect.roughness, 0) : -1],
    ];
    if (!query.every(Number.isFinite)) {
      throw new RemoraError('invalid-argument', `spot ${i} has a number that is not finite`);
    }
    queries.set(query, i * QUERY_FLOATS);
  });
  return queries;
}

export function unpackAnswers(spots: readonly MeterSpot[], answers: Float32Array): Reading[] {
  const rgb = (at: number): Rgb => ({ r: answers[at], g: answers[at + 1], b: answers[at + 2] });
  return spots.map(({ reflect }, i) => {
    const at = i * ANSWER_FLOATS;
    return {
      irradiance: rgb(at),
      found: answers[at + 3] !== 0,
      level: answers[at + 8],
      confidence: answers[at + 9],
      ...(reflect && { reflection: rgb(at + 4) }),
    };
  });
}

export function lostWhileMeasuring(): RemoraError {
  return new RemoraError('unavailable', 'the mirror lost its GPU while it measured');
}
