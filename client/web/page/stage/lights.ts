// The lights that the page draws itself, and the shadow maps that they get.
import { MathUtils, Matrix4, Vector2, Vector3, type Box3 } from 'three';
import { LightKind, type LightValues } from '../../src/generated/remora/v1/edit_pb.js';
import type { SceneState } from '../../src/generated/remora/v1/scene_pb.js';
import { basisOf, colorOf, vectorOf, type Basis } from './maths.js';

/** As many as fit the 16 kB that every device allows a block of uniforms. */
export const MAX_LIGHTS = 160;
// The maps that all lights but the sun share. More are smaller each, and take longer to draw.
const MAX_SHARED_TILES = 64;
/** With the sun's cascades, which take a quarter of the atlas each. */
export const MAX_TILES = MAX_SHARED_TILES + 4;

// The rest are as in the native preview, whose light_plan.cc and assets.cc say what each does.
const NEAR_M = 0.02;
const LEAST_SIDE_M = 0.01;
const WIDEST_SPOT_RAD = 1.05;
const NARROWEST_SPOT_RAD = 0.01;
const BORDER_TEXELS = 8;
const SURROUNDINGS_M = 3;
const SUN_COVER_SHARE = 0.51;
const SUN_MARGIN_M = 0.05;
const FIRST_CASCADE_M = 2.5;
const CASCADE_GROWTH = [2, 5] as const;
const MIN_CASCADE_GAIN = 1.4;

const LUMINANCE = new Vector3(0.2126, 0.7152, 0.0722);

export interface Light {
  kind: LightKind;
  /** Lux if it is directional, and else candela. */
  intensity: Vector3;
  position: Vector3;
  direction: Vector3;
  range: number;
  innerCone: number;
  outerCone: number;
  /** Of a ball about the light, in metres. Of a directional light, in radians. */
  radius: number;
  halfWidth: Vector3;
  halfHeight: Vector3;
  castsShadow: boolean;
}

/** One shadow map. Its clip z is 1 at the light, and falls to 0. */
export interface Tile {
  worldToClip: Matrix4;
  /** In the atlas, in texels. */
  corner: Vector2;
  size: number;
  /** A texel's width in metres, where clip w is 1. */
  texel: number;
}

export interface PlannedLight extends Light {
  /** Its tiles are the faces +x, -x, +y, -y, +z, -z, and otherwise cascades. */
  isCube: boolean;
  tiles: Tile[];
}

export interface Viewer {
  position: Vector3;
  forward: Vector3;
}

function readLight(values: LightValues): Light {
  const direction = vectorOf(values.direction).normalize();
  if (direction.lengthSq() === 0) direction.y = -1;
  const light: Light = {
    kind: values.kind ?? LightKind.POINT,
    intensity: colorOf(values.color).multiplyScalar(values.intensity ?? 0),
    position: vectorOf(values.positionM),
    direction,
    range: values.rangeM ?? 0,
    innerCone: values.innerConeRad ?? 0,
    outerCone: values.outerConeRad ?? 0,
    radius: values.radiusM ?? 0,
    halfWidth: new Vector3(),
    halfHeight: new Vector3(),
    castsShadow: !values.noShadow,
  };
  if (light.kind === LightKind.DIRECTIONAL) light.radius = (values.angularDiameterRad ?? 0) / 2;
  if (light.kind === LightKind.RECTANGLE) {
    const { right, down } = basisOf(direction, vectorOf(values.up));
    light.halfWidth = right.multiplyScalar(Math.max(values.widthM ?? 0, LEAST_SIDE_M) / 2);
    light.halfHeight = down.multiplyScalar(Math.max(values.heightM ?? 0, LEAST_SIDE_M) / 2);
    light.radius = Math.hypot(light.halfWidth.length(), light.halfHeight.length());
  }
  return light;
}

/** Those that shine and are not baked. A physical sky dims its sun. */
export function lightsOf(state: SceneState): Light[] {
  const daylight = state.sky?.daylight;
  return state.lights.flatMap(({ id, values, visible }) => {
    if (!values || !visible || values.baked) return [];
    const light = readLight(values);
    if (id === daylight?.sun) light.intensity.multiply(colorOf(daylight.sunlightShare));
    return light.intensity.dot(LUMINANCE) > 0 ? [light] : [];
  });
}

function needsCube({ kind, outerCone }: Light): boolean {
  return kind === LightKind.SPOT ? outerCone > WIDEST_SPOT_RAD : kind !== LightKind.DIRECTIONAL;
}

/** Roughly the lux that a light gives to the viewer's surroundings. */
function importance(light: Light, viewer: Viewer): number {
  const intensity = light.intensity.dot(LUMINANCE);
  if (light.kind === LightKind.DIRECTIONAL) return intensity;
  return intensity / (light.position.distanceToSquared(viewer.position) + SURROUNDINGS_M ** 2);
}

type Row = [x: number, y: number, z: number, w: number];

/** The row that measures along `axis` from `zero`, in units of `unit`. */
function along(axis: Vector3, zero: number, unit: number): Row {
  return [axis.x / unit, axis.y / unit, axis.z / unit, -zero / unit];
}

function tileOf([x, y, z, w]: Row[], size: number, halfSide: number): Tile {
  const worldToClip = new Matrix4(...x, ...y, ...z, ...w);
  return { worldToClip, corner: new Vector2(), size, texel: (2 * halfSide) / size };
}

/** The scene as a directional light sees it: x and y across the light, z along it. */
class SunSpace {
  readonly radius: number;
  private readonly basis: Basis;
  private readonly centre: Vector3;
  private readonly halfDepth: number;

  constructor(bounds: Box3, light: Light) {
    this.basis = basisOf(light.direction);
    this.centre = this.place(bounds.getCenter(new Vector3()));
    const size = bounds.getSize(new Vector3());
    const half = ({ x, y, z }: Vector3): number =>
      size.dot({ x: Math.abs(x), y: Math.abs(y), z: Math.abs(z) }) * SUN_COVER_SHARE + SUN_MARGIN_M;
    this.radius = Math.max(half(this.basis.right), half(this.basis.down));
    this.halfDepth = half(this.basis.forward);
  }

  place(point: Vector3): Vector3 {
    const { right, down, forward } = this.basis;
    return new Vector3(point.dot(right), point.dot(down), point.dot(forward));
  }

  /** A square across the light, through the whole depth of the scene. By default it covers all. */
  tile(size: number, middle = this.centre, halfSide = this.radius): Tile {
    const { right, down, forward } = this.basis;
    const depth = along(forward, this.centre.z + this.halfDepth, -2 * this.halfDepth);
    const across = [along(right, middle.x, halfSide), along(down, middle.y, halfSide)];
    return tileOf([...across, depth, [0, 0, 0, 1]], size, halfSide);
  }
}

// Ever larger squares ahead of the viewer, the last over the whole scene. They move in large steps
// of whole texels, so they are seldom redrawn and their shadows don't crawl.
function cascades(sun: Light, bounds: Box3, viewer: Viewer, most: number, size: number): Tile[] {
  const space = new SunSpace(bounds, sun);
  const outside = Math.max(bounds.distanceToPoint(viewer.position) / FIRST_CASCADE_M, 1);
  let halfSide = FIRST_CASCADE_M * 2 ** Math.ceil(Math.log2(outside));
  const growth = MathUtils.clamp((space.radius / halfSide) ** (1 / (most - 1)), ...CASCADE_GROWTH);
  const tiles: Tile[] = [];
  while (tiles.length + 1 < most && halfSide * MIN_CASCADE_GAIN < space.radius) {
    const step = halfSide / 2;
    const ahead = space.place(viewer.position.clone().addScaledVector(viewer.forward, step));
    tiles.push(space.tile(size, ahead.divideScalar(step).round().multiplyScalar(step), halfSide));
    halfSide *= growth;
  }
  return [...tiles, space.tile(size)];
}

function frustum(position: Vector3, direction: Vector3, tangent: number, size: number): Tile {
  const extent = tangent / (1 - (2 * BORDER_TEXELS) / size);
  const { right, down, forward } = basisOf(direction);
  const row = (axis: Vector3, unit: number): Row => along(axis, axis.dot(position), unit);
  const rows: Row[] = [row(right, extent), row(down, extent), [0, 0, 0, NEAR_M], row(forward, 1)];
  return tileOf(rows, size, extent);
}

function sharedTiles(light: Light, bounds: Box3, size: number): Tile[] {
  if (light.kind === LightKind.DIRECTIONAL) return [new SunSpace(bounds, light).tile(size)];
  if (!needsCube(light)) {
    const tangent = Math.tan(Math.max(light.outerCone, NARROWEST_SPOT_RAD));
    return [frustum(light.position, light.direction, tangent, size)];
  }
  return Array.from({ length: 6 }, (_, face) => {
    const direction = new Vector3().setComponent(face >> 1, face % 2 === 0 ? 1 : -1);
    return frustum(light.position, direction, 1, size);
  });
}

function gridPlace(index: number, across: number, size: number): Vector2 {
  return new Vector2(index % across, Math.floor(index / across)).multiplyScalar(size);
}

/**
 * Shares out a square atlas. The brightest directional light gets a quarter for each cascade, and
 * the others divide the rest. Where there are too many, those that matter least to the viewer cast
 * no shadow, and then are left out.
 */
export function planLights(
  lights: readonly Light[],
  bounds: Box3,
  viewer: Viewer,
  atlasSide: number,
): PlannedLight[] {
  const ranked = [...lights].sort((a, b) => importance(b, viewer) - importance(a, viewer));
  const drawn = new Set(ranked.slice(0, MAX_LIGHTS));
  const casters = [...drawn].filter((light) => light.castsShadow);
  const sun = casters.find((light) => light.kind === LightKind.DIRECTIONAL);
  const sharing = new Set<Light>();
  let shared = 0;
  for (const light of casters) {
    const count = needsCube(light) ? 6 : 1;
    if (light === sun || shared + count > MAX_SHARED_TILES) continue;
    sharing.add(light);
    shared += count;
  }

  const quarter = atlasSide / 2;
  const ofSun = sun ? cascades(sun, bounds, viewer, shared > 0 ? 3 : 4, quarter) : [];
  ofSun.forEach((tile, i) => (tile.corner = gridPlace(i, 2, quarter)));
  const across = Math.ceil(Math.sqrt(shared / (4 - ofSun.length)));
  // Glass covers its share of each block of 4 x 4 texels.
  const size = 4 * Math.floor(quarter / across / 4);

  // Tiles are handed out in the scene's order, so that they stay put while the ranking changes.
  let next = 0;
  const place = (tile: Tile): Tile => {
    const corner = gridPlace(ofSun.length + Math.floor(next / across ** 2), 2, quarter);
    return { ...tile, corner: corner.add(gridPlace(next++ % across ** 2, across, size)) };
  };
  const tilesOf = (light: Light): Tile[] => {
    if (light === sun) return ofSun;
    return sharing.has(light) ? sharedTiles(light, bounds, size).map(place) : [];
  };
  return lights
    .filter((light) => drawn.has(light))
    .map((light) => ({ ...light, isCube: needsCube(light), tiles: tilesOf(light) }));
}
