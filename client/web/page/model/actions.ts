// What both a button and a key can do.
import { Vector3 } from 'three';
import { LightKind } from '../../src/generated/remora/v1/edit_pb.js';
import type { SceneLight } from '../../src/generated/remora/v1/scene_pb.js';
import type { Hit } from '../stage/stage.js';
import { BLACK, luminance } from './color.js';
import { lightName, nodeName, toPlain, unusedName } from './things.js';
import type { Visit } from './visit.js';

export const LIGHT_KINDS = [
  { value: LightKind.POINT, label: 'Point', icon: 'point' },
  { value: LightKind.SPOT, label: 'Spot', icon: 'spot' },
  { value: LightKind.RECTANGLE, label: 'Panel', icon: 'panel' },
  { value: LightKind.DIRECTIONAL, label: 'Sun', icon: 'sun' },
] as const;

type Kind = (typeof LIGHT_KINDS)[number];

export function iconOf({ values }: SceneLight): Kind['icon'] {
  return LIGHT_KINDS.find((kind) => kind.value === values?.kind)?.icon ?? 'point';
}

const NEW_LIGHT = {
  /** Its share of the way to the surface ahead. Larger puts it in there, and smaller in the camera. */
  wayShare: 0.6,
  /** Further, in metres, it is hard to see. */
  maxDistance: 5,
  /** It gives this many times the light that is there. More washes out, and less goes unnoticed. */
  gain: 3,
  /** What counts as there in the dark, in lux: a dim room. */
  darkLux: 30,
  /** Down for each unit ahead. Larger lights only the floor, and smaller hides its shadows. */
  drop: 1.5,
  /** A wider cone looks like a point light, and a narrower one is hard to find. */
  cone: { innerConeRad: 0.35, outerConeRad: 0.6 },
  /** A panel's sides, as a share of its distance. Larger hides the picture. */
  sideShare: 0.2,
};

/** A bright overcast day, in cd/m². */
const DAYLIGHT_NITS = { r: 4500, g: 5000, b: 6000 };
/** More meters cover what they measure. */
const MAX_METERS = 8;

export async function readLux(
  visit: Visit,
  hit: Hit,
): Promise<{ direct: number; indirect: number }> {
  const { direct = BLACK, indirect } = await visit.stage.meter(hit);
  return { direct: luminance(direct), indirect: luminance(indirect) };
}

/** Adds a light in the air ahead, bright enough to tell at once, and selects it. */
export async function addLight(visit: Visit, kind: Kind): Promise<void> {
  const { camera } = visit.stage;
  const forward = camera.getWorldDirection(new Vector3());
  const hit = visit.stage.pick(0, 0);
  const way = hit?.position.distanceTo(camera.position) ?? Infinity;
  const distance = Math.min(way * NEW_LIGHT.wayShare, NEW_LIGHT.maxDistance);
  const position = camera.position.clone().addScaledVector(forward, distance);
  const there = hit && (await readLux(visit, hit).catch(() => undefined));
  const lux = NEW_LIGHT.gain * ((there && there.direct + there.indirect) || NEW_LIGHT.darkLux);
  const intensity = kind.value === LightKind.DIRECTIONAL ? lux : lux * (distance / 2) ** 2;

  const name = unusedName(kind.label, visit.scene.peek()?.lights ?? []);
  const side = distance * NEW_LIGHT.sideShare;
  const values = {
    kind: kind.value,
    intensity: +intensity.toPrecision(2),
    positionM: toPlain(position),
    direction: toPlain(forward.setY(Math.min(forward.y, 0) - NEW_LIGHT.drop)),
    widthM: side,
    heightM: side,
    ...NEW_LIGHT.cone,
  };
  const id = await visit.editor.apply(`Add ${name}`, { case: 'addLight', value: { name, values } });
  visit.select('lights', id);
}

export function addSky({ editor }: Visit, name = 'Add a sky'): void {
  const value = { radianceNits: DAYLIGHT_NITS, panorama: false, physical: { on: false } };
  void editor.apply(name, { case: 'setSky', value });
}

export async function copySelected(visit: Visit): Promise<void> {
  const node = visit.node.peek();
  if (!node) return;
  const change = { case: 'copyNode', value: { node: { id: node.id } } } as const;
  visit.select('objects', await visit.editor.apply(`Copy ${nodeName(node)}`, change));
}

export function removeSelected({
  editor,
  light: { value: light },
  node: { value: node },
}: Visit): void {
  if (light) {
    const value = { light: { id: light.id } };
    void editor.apply(`Remove ${lightName(light)}`, { case: 'removeLight', value });
  } else if (node) {
    const value = { node: { id: node.id } };
    void editor.apply(`Remove ${nodeName(node)}`, { case: 'removeNode', value });
  }
}

export function toggleMeter({ metering, meters }: Visit): void {
  metering.value = !metering.value;
  meters.value = [];
}

/** Meters or selects what lies at a point of the picture, where x and y run from -1 to 1. */
export function pointAt(visit: Visit, x: number, y: number, keepMeters: boolean): void {
  const hit = visit.stage.pick(x, y);
  if (visit.metering.value) {
    const kept = keepMeters ? visit.meters.value.slice(1 - MAX_METERS) : [];
    visit.meters.value = hit ? [...kept, hit] : kept;
  } else if (!hit) {
    visit.deselect();
  } else if (visit.isEditor.value) {
    visit.selected.objects.value = hit.nodeId;
    visit.selected.materials.value = hit.materialId;
    if (visit.tab.value !== 'materials') visit.tab.value = 'objects';
  }
}
