// A thumb stick, for walking on a touch screen. The style sheet hides it from other screens.
import type { JSX, TargetedPointerEvent } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Vector2, Vector3 } from 'three';
import { pointOf } from '../controls/navigation.js';
import { usePage } from './context.js';

/** How far the knob moves, in percent of its own width. */
const KNOB_TRAVEL = 60;

function Pad() {
  const { navigation } = usePage().controls;
  const [tilt, setTilt] = useState(new Vector2());
  const push = (to: Vector2) => {
    setTilt(to);
    // The square gives a thumb room for slow steps.
    navigation.drive(new Vector3(to.x, 0, to.y).multiplyScalar(to.length()));
  };
  const follow = (event: TargetedPointerEvent<HTMLElement>) => {
    const pad = event.currentTarget;
    if (event.type === 'pointerdown') pad.setPointerCapture(event.pointerId);
    if (pad.hasPointerCapture(event.pointerId)) push(pointOf(event, pad).clampLength(0, 1));
  };
  useEffect(() => () => navigation.drive(new Vector3()), []);
  return (
    <div
      class="stick"
      role="img"
      aria-label="Thumb stick for walking"
      onPointerDown={follow}
      onPointerMove={follow}
      onLostPointerCapture={() => push(new Vector2())}
    >
      <div style={{ translate: `${tilt.x * KNOB_TRAVEL}% ${-tilt.y * KNOB_TRAVEL}%` }} />
    </div>
  );
}

export function Stick(): JSX.Element | null {
  return usePage().controls.navigation.style.value === 'walk' ? <Pad /> : null;
}
