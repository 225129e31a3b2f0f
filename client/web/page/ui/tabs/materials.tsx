// The tab for materials.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { SceneMaterial } from '../../../src/generated/remora/v1/scene_pb.js';
import { BLACK, toHex, WHITE } from '../../model/color.js';
import type { Change } from '../../model/editor.js';
import { materialName } from '../../model/things.js';
import { useVisit } from '../context.js';
import { ColorField, RadianceField, Slider } from '../fields.js';
import { List } from '../list.js';
import { Section } from '../section.js';

function MaterialFields({ material }: { material: SceneMaterial }) {
  const { editor } = useVisit();
  const name = materialName(material);
  const set = (
    changes: Partial<Omit<Change<'setMaterial'>, '$typeName' | 'material'>>,
    label: string,
  ) =>
    editor.set(`${name}: ${label}`, {
      case: 'setMaterial',
      value: { material: { id: material.id }, ...changes },
    });
  const share = (label: string, key: 'metallic' | 'roughness' | 'transmission') => (
    <Slider
      label={label}
      max={1}
      step={0.01}
      value={material[key] ?? 1}
      onChange={(to) => set({ [key]: to }, label)}
    />
  );
  return (
    <Section title={name}>
      <ColorField
        label="Colour"
        value={material.baseColor ?? WHITE}
        onChange={(baseColor, label) => set({ baseColor }, label)}
      />
      {share('Metallic', 'metallic')}
      {share('Roughness', 'roughness')}
      {share('Clearness', 'transmission')}
      <RadianceField
        label="Emission"
        unit="cd/m²"
        max={1e5}
        knee={1}
        open
        value={material.emissionNits ?? BLACK}
        onChange={(emissionNits, label) => set({ emissionNits }, label)}
      />
    </Section>
  );
}

export function MaterialsTab(): JSX.Element {
  const visit = useVisit();
  const material = visit.material.value;
  const materials = visit.scene.value?.materials;
  const rows = useMemo(
    () =>
      (materials ?? []).map((one) => ({
        id: one.id,
        name: materialName(one),
        swatch: toHex(one.baseColor ?? WHITE),
      })),
    [materials],
  );
  return (
    <>
      <List
        label="Materials"
        rows={rows}
        selected={material?.id}
        onSelect={(id) => visit.select('materials', id)}
      />
      {material ? (
        <MaterialFields key={material.id} material={material} />
      ) : (
        <p class="hint">Choose a material here, or in the picture.</p>
      )}
    </>
  );
}
