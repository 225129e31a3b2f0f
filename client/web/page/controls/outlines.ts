// Lines that show a light's shape, in its own space, where it shines along -Z.
import { MathUtils, Vector3 } from 'three';
import { LightKind, type LightValues } from '../../src/generated/remora/v1/edit_pb.js';

/** Fewer show a circle's corners. */
const CIRCLE_SEGMENTS = 48;
/** The radius of a sun's bundle of rays, as a share of their length. */
const SUN_BUNDLE_SHARE = 0.15;

function ring(radius: number, z: number, count = CIRCLE_SEGMENTS): Vector3[] {
  return Array.from({ length: count }, (_, i) => {
    const angle = MathUtils.degToRad((360 * i) / count);
    return new Vector3(radius * Math.cos(angle), radius * Math.sin(angle), z);
  });
}

const loop = (points: Vector3[]) => points.flatMap((p, i) => [p, points[(i + 1) % points.length]]);

/** The ends of line segments. `reach` is how far beams are drawn. */
export function outlineOf(light: LightValues, reach: number): Vector3[] {
  const { innerConeRad = 0, outerConeRad = 0, radiusM = 0, widthM = 0, heightM = 0 } = light;
  const beam = [new Vector3(), new Vector3(0, 0, -reach)];
  const rim = (angle: number, count?: number) =>
    ring(reach * Math.sin(angle), -reach * Math.cos(angle), count);
  switch (light.kind) {
    case LightKind.SPOT: {
      const sides = rim(outerConeRad, 4).flatMap((end) => [new Vector3(), end]);
      return [...sides, ...loop(rim(outerConeRad)), ...loop(rim(innerConeRad))];
    }
    case LightKind.RECTANGLE: {
      const corner = (x: number, y: number) => new Vector3((x * widthM) / 2, (y * heightM) / 2, 0);
      return [...beam, ...loop([corner(-1, -1), corner(1, -1), corner(1, 1), corner(-1, 1)])];
    }
    case LightKind.DIRECTIONAL: {
      const radius = reach * SUN_BUNDLE_SHARE;
      const rays = ring(radius, 0, 6).flatMap((start) => [start, start.clone().setZ(-reach)]);
      return [...rays, ...loop(ring(radius, 0))];
    }
    default:
      return loop(ring(radiusM, 0)).concat(
        loop(ring(radiusM, 0).map(({ x, y }) => new Vector3(x, 0, y))),
        loop(ring(radiusM, 0).map(({ x, y }) => new Vector3(0, x, y))),
      );
  }
}
