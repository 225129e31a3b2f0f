// The ways to show the scene, and what the present one means.
import type { JSX } from 'preact';
import { legendOf } from '../model/legend.js';
import { MODES } from '../model/link.js';
import type { Mode } from '../stage/stage.js';
import { useVisit } from './context.js';
import { Choice } from './fields.js';

const ABOUT: Record<Mode, { label: string; hint: string }> = {
  lit: { label: 'Lit', hint: 'The materials in all their light' },
  indirect: { label: 'Indirect', hint: 'Only the light that Remora streams' },
  direct: { label: 'Direct', hint: 'Only the light that comes straight from lamps' },
  cells: { label: 'Cells', hint: 'Each cell of the cache in a colour of its own' },
  lux: { label: 'Lux', hint: 'All the light that falls on each surface' },
};

function Legend() {
  const { colors, labels } = legendOf(useVisit().luxScale.value);
  const stops = colors.map(({ color, share }) => `${color} ${100 * share}%`);
  return (
    <figure class="float legend">
      <figcaption>Illuminance in lux</figcaption>
      <div class="ramp" style={{ background: `linear-gradient(to right, ${stops.join()})` }}>
        {labels.map(({ text, share }) => (
          <span key={text} style={{ left: `${100 * share}%` }}>
            {text}
          </span>
        ))}
      </div>
    </figure>
  );
}

export function Modes(): JSX.Element | null {
  const visit = useVisit();
  if (!visit.hasScene.value) return null;
  const { mode } = visit.look.value;
  const options = MODES.map((value, i) => ({
    value,
    label: ABOUT[value].label,
    hint: `${ABOUT[value].hint} (${i + 1})`,
  }));
  return (
    <div class="modes">
      {mode === 'lux' && <Legend />}
      <div class="float">
        <Choice
          label="Show"
          options={options}
          value={mode}
          onChange={(mode) => visit.setLook({ mode })}
        />
      </div>
    </div>
  );
}
