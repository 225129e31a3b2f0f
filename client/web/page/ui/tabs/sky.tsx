// The tab for the sky. docs/sky.md says what its values mean.
import type { JSX } from 'preact';
import { MathUtils } from 'three';
import type { SceneSky } from '../../../src/generated/remora/v1/scene_pb.js';
import { addSky } from '../../model/actions.js';
import { BLACK, WHITE } from '../../model/color.js';
import type { Change } from '../../model/editor.js';
import { isSun, shines } from '../../model/things.js';
import { useVisit } from '../context.js';
import { Choice, ColorField, RadianceField, Slider, Switch } from '../fields.js';

const KINDS = [
  { value: 'uniform', label: 'Uniform', hint: 'The same light from all round' },
  { value: 'physical', label: 'Physical', hint: 'A clear sky that follows the sun' },
  { value: 'panorama', label: 'Panorama', hint: 'The world’s image of the sky, if it has one' },
] as const;

type Kind = (typeof KINDS)[number]['value'];

function kindOf(sky: SceneSky): Kind {
  return sky.physical ? 'physical' : sky.panorama.length > 0 ? 'panorama' : 'uniform';
}

export function SkyTab(): JSX.Element | null {
  const visit = useVisit();
  const { sky, lights = [] } = visit.scene.value ?? {};
  if (!sky) return null;
  const kind = kindOf(sky);
  const set = (value: Change<'setSky'>, label: string) =>
    visit.editor.set(`Sky: ${label}`, { case: 'setSky', value });
  // The brightness is in cd/m² for a uniform sky and a factor for the others, so it starts afresh.
  const setKind = (to: Kind, label: string) => {
    if (to === 'uniform') return addSky(visit, `Sky: ${label}`);
    const value =
      to === 'physical' ? { physical: { on: true } } : { panorama: true, radianceNits: WHITE };
    void visit.editor.apply(`Sky: ${label}`, { case: 'setSky', value });
  };
  const range =
    kind === 'uniform' ? { unit: 'cd/m²', max: 1e5, knee: 1 } : { unit: '×', max: 1e4, knee: 0.01 };
  const turn = MathUtils.euclideanModulo(+MathUtils.radToDeg(sky.rotationRad).toFixed(1), 360);
  return (
    <>
      <Choice label="Kind" options={KINDS} value={kind} onChange={setKind} />
      <RadianceField
        label="Brightness"
        {...range}
        open
        value={(sky.physical ? sky.physicalFactor : sky.radianceNits) ?? BLACK}
        onChange={(radianceNits, label) => set({ radianceNits }, label)}
      />
      {kind === 'panorama' && (
        <>
          <Slider
            label="Rotation"
            unit="°"
            max={359}
            step={1}
            value={turn}
            onChange={(to, label) => set({ rotationRad: MathUtils.degToRad(to) }, label)}
          />
          <Switch
            label="Extract the sun"
            hint="Makes the panorama’s sun a light, which casts sharp shadows"
            value={sky.extractSun}
            onChange={(extractSun, label) => set({ extractSun }, label)}
          />
        </>
      )}
      {sky.physical && (
        <>
          <Slider
            label="Haze"
            max={100}
            knee={0.5}
            value={sky.physical.haze ?? 1}
            onChange={(haze, label) => set({ physical: { on: true, haze } }, label)}
          />
          <ColorField
            label="Ground"
            value={sky.physical.groundAlbedo ?? BLACK}
            onChange={(groundAlbedo, label) => set({ physical: { on: true, groundAlbedo } }, label)}
          />
          <p class="hint">
            {lights.some((light) => isSun(light) && shines(light))
              ? 'It follows the brightest sun. Turn that under Lights to change the time of day.'
              : 'It is night, because the scene has no sun. Add one under Lights.'}
          </p>
        </>
      )}
    </>
  );
}
