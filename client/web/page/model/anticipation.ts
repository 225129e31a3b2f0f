// The scene as it will be once the server has some edits, so that a field shows what was just set.
import type { Edit } from '../../src/client.js';
import type { SceneSky, SceneState } from '../../src/generated/remora/v1/scene_pb.js';

/** What an edit of this case holds. */
export type Change<Case> = Extract<Edit['change'], { case: Case }>['value'];

/** `thing` with those of `changes` that are present. */
function merged<T>(thing: T, changes: object = {}): T {
  const present = Object.entries(changes).filter(([, value]) => value !== undefined);
  return { ...thing, ...Object.fromEntries(present) };
}

function withValues<T extends { id: number; values?: object }>(
  things: T[],
  id: number | undefined,
  values: object | undefined,
): T[] {
  return things.map((one) =>
    one.id === id ? { ...one, values: merged(one.values, values) } : one,
  );
}

/** A change of the sky's kind is left to the server. */
function withSky(
  sky: SceneSky,
  { radianceNits, rotationRad, extractSun, physical }: Change<'setSky'>,
) {
  return merged(sky, {
    [sky.physical ? 'physicalFactor' : 'radianceNits']: radianceNits,
    physical: sky.physical && merged(sky.physical, physical),
    rotationRad,
    extractSun,
  });
}

function withEdit(scene: SceneState, { change }: Edit): SceneState {
  switch (change?.case) {
    case 'setLight': {
      const { light, values } = change.value;
      return { ...scene, lights: withValues(scene.lights, light?.id, values) };
    }
    case 'setNode': {
      const { node, values } = change.value;
      return { ...scene, nodes: withValues(scene.nodes, node?.id, values) };
    }
    case 'setMaterial': {
      const { material, ...values } = change.value;
      const materials = scene.materials.map((m) => (m.id === material?.id ? merged(m, values) : m));
      return { ...scene, materials };
    }
    case 'setSky':
      return { ...scene, sky: scene.sky && withSky(scene.sky, change.value) };
    default:
      return scene;
  }
}

/** It changes values that edits set by id, and nothing that follows from them, such as `toWorld`. */
export function anticipated(scene: SceneState, edits: readonly Edit[]): SceneState {
  return edits.reduce(withEdit, scene);
}
