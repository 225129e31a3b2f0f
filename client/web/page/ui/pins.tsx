// What sticks to points of the scene: the lights' icons and the light meters.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Camera, Vector3 } from 'three';
import { iconOf, readLux } from '../model/actions.js';
import { formatLux } from '../model/numbers.js';
import { isSun, lightName, shines } from '../model/things.js';
import { vectorOf } from '../stage/maths.js';
import type { Hit } from '../stage/stage.js';
import { usePage, useVisit } from './context.js';
import { Icon } from './icons.js';

/** The nearest so many lights in view get an icon. More hide the picture and slow a frame. */
const MAX_LIGHT_ICONS = 48;
/** While the light settles, a meter reads it this often. More often is a blur of digits. */
const METER_PERIOD_MS = 500;

/** Nothing for a point outside the picture. */
function placeOf(point: Vector3, camera: Camera): { left: string; top: string } | undefined {
  const seen = point.clone().applyMatrix4(camera.matrixWorldInverse);
  const ahead = seen.z < 0;
  const { x, y } = seen.applyMatrix4(camera.projectionMatrix);
  if (!ahead || Math.abs(x) > 1 || Math.abs(y) > 1) return undefined;
  return { left: `${50 + 50 * x}%`, top: `${50 - 50 * y}%` };
}

function LightIcons() {
  const { visit, gizmo } = usePage().controls;
  void visit.frame.value;
  const { camera } = visit.stage;
  const held = gizmo.tool.value && visit.light.value;
  const pins = (visit.scene.value?.lights ?? []).flatMap((light) => {
    const point = isSun(light)
      ? vectorOf(light.values?.direction).negate().add(camera.position)
      : vectorOf(light.values?.positionM);
    const place = light === held ? undefined : placeOf(point, camera);
    return place ? [{ light, place, distance: point.distanceTo(camera.position) }] : [];
  });
  // The keyboard and screen readers have the list, which holds all lights.
  return (
    <div aria-hidden="true">
      {pins
        .sort((a, b) => a.distance - b.distance)
        .slice(0, MAX_LIGHT_ICONS)
        .sort((a, b) => a.light.id - b.light.id)
        .map(({ light, place }) => (
          <div
            key={light.id}
            class={`light-pin ${shines(light) ? '' : 'dark'}`}
            style={place}
            title={lightName(light)}
            onClick={() => visit.select('lights', light.id)}
          >
            <Icon name={iconOf(light)} />
          </div>
        ))}
    </div>
  );
}

function Meter({ hit }: { hit: Hit }) {
  const visit = useVisit();
  const [lux, setLux] = useState<{ direct: number; indirect: number } | 'failed'>();
  const settled = visit.settled.value;
  const connected = visit.connected.value;

  useEffect(() => {
    let live = true;
    const read = async () => {
      while (live) {
        const reading = connected ? await readLux(visit, hit) : 'failed';
        if (live) setLux(reading);
        if (settled || !connected) return;
        await new Promise((wake) => setTimeout(wake, METER_PERIOD_MS));
      }
    };
    read().catch(() => live && setLux('failed'));
    return () => void (live = false);
  }, [hit, settled, connected, settled && visit.revision.value]);

  void visit.frame.value;
  const place = placeOf(hit.position, visit.stage.camera);
  if (!place) return null;
  return (
    <div class={`meter ${parseFloat(place.top) < 25 ? 'high' : ''}`} style={place}>
      <output
        class="float"
        aria-label="Light meter reading"
        aria-busy={!settled}
        style={{ translate: `-${place.left}` }}
      >
        {typeof lux === 'object' ? (
          <>
            <strong>{formatLux(lux.direct + lux.indirect)} lx</strong>{' '}
            <span>
              {formatLux(lux.direct)} direct, {formatLux(lux.indirect)} indirect
            </span>
          </>
        ) : (
          <span>{lux ? 'No reading without the server' : 'Measuring…'}</span>
        )}
      </output>
    </div>
  );
}

export function Pins(): JSX.Element {
  const { tab, meters, metering } = useVisit();
  return (
    <div class={`pins ${metering.value ? 'metering' : ''}`}>
      {tab.value === 'lights' && !metering.value && <LightIcons />}
      {meters.value.map((hit) => (
        <Meter key={hit} hit={hit} />
      ))}
    </div>
  );
}
