// The tab for adding and changing lights.
import type { JSX } from 'preact';
import { MathUtils } from 'three';
import { LightKind, type LightValues } from '../../../src/generated/remora/v1/edit_pb.js';
import type { SceneLight } from '../../../src/generated/remora/v1/scene_pb.js';
import { addLight, iconOf, LIGHT_KINDS, removeSelected } from '../../model/actions.js';
import { KELVIN, kelvinToRgb, nearestKelvin, WHITE } from '../../model/color.js';
import type { Change } from '../../model/editor.js';
import { isSun, lightName, shines } from '../../model/things.js';
import { vectorOf } from '../../stage/maths.js';
import { usePage, useVisit } from '../context.js';
import { Choice, ColorField, Slider, Switch, VectorField } from '../fields.js';
import { Icon, IconButton } from '../icons.js';
import { List } from '../list.js';
import { Section } from '../section.js';

const { degToRad, radToDeg } = MathUtils;

/** Just short of a right angle, which the server refuses once it is rounded to 32 bits. */
const MAX_CONE_RAD = 1.5707;
/** Straight up or down, a direction would lose its bearing. */
const MAX_ELEVATION_RAD = degToRad(89.99);
/** For a light that becomes a panel and has no size, in metres. */
const PANEL_SIDE_M = 0.5;

interface Part {
  values: LightValues;
  set: (changes: Change<'setLight'>['values'], label: string) => void;
}

/** Where the light comes from: bearing 0° is -Z, and 90° is +X. */
function Direction({ values, set }: Part) {
  const { x, y, z } = vectorOf(values.direction);
  const bearing = Math.atan2(-x, z);
  const elevation = Math.atan2(-y, Math.hypot(x, z));
  const aim = (around: number, wanted: number, label: string) => {
    const up = MathUtils.clamp(wanted, -MAX_ELEVATION_RAD, MAX_ELEVATION_RAD);
    const level = Math.cos(up);
    set(
      {
        direction: { x: -Math.sin(around) * level, y: -Math.sin(up), z: Math.cos(around) * level },
      },
      label,
    );
  };
  const degrees = (angle: number) => +radToDeg(angle).toFixed(1);
  return (
    <>
      <Slider
        label="Bearing"
        unit="°"
        min={-180}
        max={180}
        step={1}
        value={degrees(bearing)}
        onChange={(to, label) => aim(degToRad(to), elevation, label)}
      />
      <Slider
        label="Elevation"
        unit="°"
        min={-90}
        max={90}
        step={1}
        value={degrees(elevation)}
        onChange={(to, label) => aim(bearing, degToRad(to), label)}
      />
    </>
  );
}

function Cone({ values: { innerConeRad = 0, outerConeRad = 0 }, set }: Part) {
  const softness = outerConeRad > 0 ? 1 - innerConeRad / outerConeRad : 0;
  const shape = (angle: number, soft: number, label: string) => {
    const outer = Math.min(angle, MAX_CONE_RAD);
    set({ outerConeRad: outer, innerConeRad: outer * (1 - soft) }, label);
  };
  return (
    <>
      <Slider
        label="Cone"
        unit="°"
        min={1}
        max={180}
        step={1}
        value={+radToDeg(2 * outerConeRad).toFixed(1)}
        onChange={(to, label) => shape(degToRad(to / 2), softness, label)}
      />
      <Slider
        label="Softness"
        max={1}
        step={0.01}
        value={softness}
        onChange={(to, label) => shape(outerConeRad, to, label)}
      />
    </>
  );
}

function Size({ values, set }: Part) {
  const length = (label: string, key: 'widthM' | 'heightM' | 'radiusM') => (
    <Slider
      label={label}
      unit="m"
      max={20}
      knee={0.05}
      open
      value={values[key] ?? 0}
      onChange={(to) => set({ [key]: to }, label)}
    />
  );
  if (values.kind === LightKind.RECTANGLE) {
    return (
      <>
        {length('Width', 'widthM')}
        {length('Height', 'heightM')}
      </>
    );
  }
  if (values.kind !== LightKind.DIRECTIONAL) return length('Radius', 'radiusM');
  return (
    <Slider
      label="Diameter"
      unit="°"
      max={45}
      knee={0.2}
      value={radToDeg(values.angularDiameterRad ?? 0)}
      onChange={(to, label) => set({ angularDiameterRad: degToRad(to) }, label)}
    />
  );
}

function LightFields({ light, values }: { light: SceneLight; values: LightValues }) {
  const { visit, navigation } = usePage().controls;
  const name = lightName(light);
  const set: Part['set'] = (changes, label) =>
    visit.editor.set(`${name}: ${label}`, {
      case: 'setLight',
      value: { light: { id: light.id }, values: changes },
    });
  const setKind = (kind: LightKind | undefined, label: string) => {
    const sides = {
      widthM: values.widthM || PANEL_SIDE_M,
      heightM: values.heightM || PANEL_SIDE_M,
    };
    set({ kind, ...(kind === LightKind.RECTANGLE && sides) }, label);
  };
  const toggle = (label: string, key: 'muted' | 'baked' | 'noShadow', hint: string) => (
    <Switch
      label={label}
      hint={hint}
      value={!!values[key]}
      onChange={(on) => set({ [key]: on }, label)}
    />
  );
  const sun = isSun(light);
  const color = values.color ?? WHITE;
  const actions = (
    <>
      {!sun && (
        <IconButton
          icon="frame"
          label="Go to this light"
          hint="F"
          onClick={() => navigation.frameSelected()}
        />
      )}
      <IconButton
        icon="remove"
        label="Remove this light"
        hint="Delete"
        onClick={() => removeSelected(visit)}
      />
    </>
  );
  return (
    <Section title={name} actions={actions}>
      <Choice label="Kind" options={LIGHT_KINDS} value={values.kind} onChange={setKind} />
      <Slider
        label="Intensity"
        unit={sun ? 'lx' : 'cd'}
        max={sun ? 2e5 : 2e6}
        knee={1}
        open
        value={values.intensity ?? 0}
        onChange={(intensity, label) => set({ intensity }, label)}
      />
      <ColorField label="Colour" value={color} onChange={(color, label) => set({ color }, label)} />
      <Slider
        label="Temperature"
        unit="K"
        {...KELVIN}
        value={nearestKelvin(color)}
        onChange={(kelvin, label) => set({ color: kelvinToRgb(kelvin) }, label)}
      />
      <Size values={values} set={set} />
      {values.kind === LightKind.SPOT && <Cone values={values} set={set} />}
      {values.kind !== LightKind.POINT && <Direction values={values} set={set} />}
      {!sun && (
        <VectorField
          label="Position"
          value={vectorOf(values.positionM)}
          onChange={(positionM, label) => set({ positionM }, label)}
        />
      )}
      {toggle('Muted', 'muted', 'It is off, and keeps its values')}
      {toggle('Baked', 'baked', 'The server traces its direct light too, with soft shadows')}
      {toggle('No shadow', 'noShadow', 'Nothing blocks its direct light')}
    </Section>
  );
}

export function LightsTab(): JSX.Element {
  const visit = useVisit();
  const light = visit.light.value;
  const rows = (visit.scene.value?.lights ?? []).map((one) => ({
    id: one.id,
    name: lightName(one),
    icon: iconOf(one),
    note: one.values?.muted ? 'muted' : shines(one) ? undefined : 'off',
  }));
  return (
    <>
      <div class="add-lights" role="group" aria-label="Add a light">
        {LIGHT_KINDS.map((kind) => (
          <button
            key={kind.label}
            type="button"
            aria-label={`Add a ${kind.label.toLowerCase()} light`}
            onClick={() => void addLight(visit, kind)}
          >
            <Icon name={kind.icon} />+ {kind.label}
          </button>
        ))}
      </div>
      <List
        label="Lights"
        rows={rows}
        selected={light?.id}
        onSelect={(id) => visit.select('lights', id)}
      />
      {light?.values && <LightFields key={light.id} light={light} values={light.values} />}
      {!light && rows.length > 0 && (
        <p class="hint">Choose a light here, or by its icon in the picture.</p>
      )}
    </>
  );
}
