// The ways to show the scene, and what the present one means.
import type { JSX } from 'preact';
import { MODES } from '../model/link.js';
import { formatLux } from '../model/numbers.js';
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

/** More run into each other on a phone. */
const MAX_LEGEND_LABELS = 6;

function Legend() {
  const scale = useVisit().luxScale.value;
  if (scale.length < 2) return null;
  const [low, high] = [scale[0].lux, scale[scale.length - 1].lux];
  const at = (lux: number) => `${(100 * Math.log(lux / low)) / Math.log(high / low)}%`;
  const stops = scale.map(({ lux, color }) => `${color} ${at(lux)}`);
  const first = Math.ceil(Math.log10(low) - 1e-6);
  const count = Math.floor(Math.log10(high) + 1e-6) - first + 1;
  const stride = Math.ceil(count / MAX_LEGEND_LABELS);
  const labels = Array.from(
    { length: Math.ceil(count / stride) },
    (_, i) => 10 ** (first + i * stride),
  );
  return (
    <figure
      class="float legend"
      aria-label={`Illuminance from ${formatLux(low)} to ${formatLux(high)} lux`}
    >
      <figcaption>Illuminance in lux</figcaption>
      <div class="ramp" style={{ background: `linear-gradient(to right, ${stops.join()})` }}>
        {labels.map((lux) => (
          <span key={lux} style={{ left: at(lux) }}>
            {formatLux(lux)}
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
