// Labelled controls. While the user holds or types in one, no value from elsewhere replaces theirs.
import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Rgb, Vec3 } from '../../src/types.js';
import { fromHex, peak, scaled, toHex, WHITE } from '../model/color.js';
import { formatNumber, readNumber, type Limits } from '../model/numbers.js';

/** The stops of a logarithmic slider. Fewer make its steps coarse, and more its keys slow. */
const LOG_STOPS = 200;

interface Bound<T> {
  label: string;
  value: T;
  /** It gets the label too, to name the edit. */
  onChange: (value: T, label: string) => void;
}

export function Field({
  label,
  children,
}: {
  label: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="field">
      <span aria-hidden="true">{label}</span>
      {children}
    </div>
  );
}

/** It takes what is typed on Enter or on leaving, and drops it on Esc. */
function NumberInput({ label, value, onChange, ...limits }: Bound<number> & Limits) {
  const [draft, setDraft] = useState<string>();
  const [refusal, setRefusal] = useState<string>();
  const input = useRef<HTMLInputElement>(null);
  const refusalId = useId();
  const shown = formatNumber(value);

  // A new value would otherwise leave the caret at its end, where typing appends.
  useLayoutEffect(() => {
    if (draft === undefined && document.activeElement === input.current) input.current?.select();
  }, [shown, draft]);

  const reset = () => {
    setDraft(undefined);
    setRefusal(undefined);
  };
  const enter = () => {
    // A field that is removed is left too, and its thing's id may by then be another's.
    if (draft === undefined || !input.current) return;
    const read = readNumber(draft, limits);
    if (typeof read === 'string') return setRefusal(read);
    reset();
    onChange(read, label);
  };
  return (
    <>
      <label class="number">
        <input
          ref={input}
          type="text"
          // A phone's pad of digits has no minus.
          inputMode={(limits.min ?? -1) < 0 ? 'text' : 'decimal'}
          autocomplete="off"
          aria-label={limits.unit ? `${label} (${limits.unit})` : label}
          aria-invalid={!!refusal}
          aria-describedby={refusal && refusalId}
          data-entered={draft === undefined ? '' : undefined}
          value={draft ?? shown}
          onFocus={({ currentTarget }) => currentTarget.select()}
          onInput={({ currentTarget }) => setDraft(currentTarget.value)}
          onBlur={enter}
          onKeyDown={({ key }) => (key === 'Enter' ? enter() : key === 'Escape' && reset())}
        />
        {limits.unit && <span aria-hidden="true">{limits.unit}</span>}
      </label>
      {refusal && (
        <p id={refusalId} class="refusal" role="alert">
          {refusal}
        </p>
      )}
    </>
  );
}

export interface SliderRange {
  min?: number;
  max: number;
  unit?: string;
  /** Either even steps, or a scale that is logarithmic above `knee` and reaches down to 0. */
  step?: number;
  knee?: number;
  /** A typed number may exceed `max`. */
  open?: boolean;
}

export function Slider(props: Bound<number> & SliderRange): JSX.Element {
  const { label, value, onChange, min = 0, max, unit, step, knee, open } = props;
  const [held, setHeld] = useState<number>();
  const perStop = knee ? Math.log1p(max / knee) / LOG_STOPS : 0;
  const place = held ?? (knee ? Math.round(Math.log1p(value / knee) / perStop) : value);
  const [low, high] = knee ? [0, LOG_STOPS] : [min, max];
  const slide = (to: number) => {
    if (held !== undefined) setHeld(to);
    onChange(knee ? +(knee * Math.expm1(to * perStop)).toPrecision(3) : to, label);
  };
  const release = () => setHeld(undefined);
  return (
    <Field label={label}>
      <input
        type="range"
        aria-label={label}
        aria-valuetext={`${formatNumber(value)} ${unit ?? ''}`}
        min={low}
        max={high}
        step={knee ? 1 : step}
        value={place}
        style={{ '--share': `${(100 * (place - low)) / (high - low)}%` }}
        onPointerDown={() => setHeld(place)}
        onPointerUp={release}
        onPointerCancel={release}
        onBlur={release}
        onInput={({ currentTarget }) => slide(currentTarget.valueAsNumber)}
      />
      <NumberInput {...{ label, value, min, unit, onChange }} max={open ? undefined : max} />
    </Field>
  );
}

export function VectorField({ label, value, onChange }: Bound<Vec3>): JSX.Element {
  const { x, y, z } = value;
  return (
    <div class="field vector">
      <span aria-hidden="true">{label}</span>
      {(['x', 'y', 'z'] as const).map((axis) => (
        <NumberInput
          key={axis}
          label={`${label} ${axis.toUpperCase()}`}
          value={value[axis]}
          onChange={(typed) => onChange({ x, y, z, [axis]: typed }, label)}
        />
      ))}
    </div>
  );
}

export function ColorField({ label, value, onChange }: Bound<Rgb>): JSX.Element {
  // A light's colour may pass 1, and keeps that factor.
  const [picking, setPicking] = useState<{ hex: string; factor: number }>();
  const pick = (hex: string) => {
    const factor = picking?.factor ?? Math.max(peak(value), 1);
    setPicking({ hex, factor });
    onChange(scaled(fromHex(hex), factor), label);
  };
  const finish = () => setPicking(undefined);
  return (
    <Field label={label}>
      <input
        type="color"
        aria-label={label}
        value={picking?.hex ?? toHex(value)}
        onInput={({ currentTarget }) => pick(currentTarget.value)}
        onChange={finish}
        onBlur={finish}
      />
    </Field>
  );
}

/** A colour and its strength. It remembers the tint while the strength is 0. */
export function RadianceField({
  label,
  value,
  onChange,
  ...range
}: Bound<Rgb> & SliderRange): JSX.Element {
  const strength = peak(value);
  const tint = useRef(WHITE);
  if (strength > 0) tint.current = scaled(value, 1 / strength);
  return (
    <>
      <Slider
        {...range}
        label={label}
        value={strength}
        onChange={(to) => onChange(scaled(tint.current, to), label)}
      />
      {strength > 0 && (
        <ColorField
          label="Tint"
          value={tint.current}
          onChange={(to, name) => onChange(scaled(to, strength / (peak(to) || 1)), name)}
        />
      )}
    </>
  );
}

export function Switch({
  label,
  value,
  onChange,
  hint,
}: Bound<boolean> & { hint?: string }): JSX.Element {
  return (
    <label class="switch" title={hint}>
      {label}
      <input
        type="checkbox"
        role="switch"
        checked={value}
        onChange={({ currentTarget }) => onChange(currentTarget.checked, label)}
      />
    </label>
  );
}

interface Option<T> {
  value: T;
  label: string;
  hint?: string;
}

/** Radio buttons that look like a row of buttons. */
export function Choice<T>(props: Bound<T> & { options: readonly Option<T>[] }): JSX.Element {
  const { label, value, options, onChange } = props;
  const name = useId();
  return (
    <div class="choice" role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option.label} title={option.hint}>
          <input
            type="radio"
            name={name}
            checked={option.value === value}
            onChange={() => onChange(option.value, label)}
          />
          {option.label}
        </label>
      ))}
    </div>
  );
}
