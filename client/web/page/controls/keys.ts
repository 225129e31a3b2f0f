// The keyboard. ui/help.tsx lists these keys for the user.
import { Vector2, Vector3 } from 'three';
import { pointAt, removeSelected, toggleMeter } from '../model/actions.js';
import { MODES } from '../model/link.js';
import { savePicture } from '../model/picture.js';
import type { Visit } from '../model/visit.js';
import type { Navigation } from './navigation.js';

/** The factor on the speed while Shift is down. Larger overshoots. */
const HURRY = 4;

/** By their place, so that they lie together on every layout. */
const MOVING_KEYS = /^Key[WASDQE]$/;

/** In lower case. On a layout without Latin letters, it is the one that QWERTY has there. */
function nameOf({ key, code }: KeyboardEvent): string {
  return (/^[ -~]+$/.test(key) ? key : code.replace('Key', '')).toLowerCase();
}

/** Letters belong to text fields and menus, and all keys to an open dialog. */
function isTakenBy(target: EventTarget | null): boolean {
  const takers = 'dialog, select, input[type=text], input[type=search]';
  return target instanceof Element && !!target.closest(takers);
}

function listenToHeldKeys({ canvas, ended }: Visit, navigation: Navigation): void {
  const held = new Set<string>();
  const axis = (plus: string, minus: string) => +held.has(plus) - +held.has(minus);
  const drive = (hurry: boolean) => {
    const move = new Vector3(axis('KeyD', 'KeyA'), axis('KeyE', 'KeyQ'), axis('KeyW', 'KeyS'));
    const turn = new Vector2(axis('ArrowLeft', 'ArrowRight'), axis('ArrowUp', 'ArrowDown'));
    navigation.drive(move.setLength(hurry ? HURRY : 1), turn);
  };
  const stop = () => {
    held.clear();
    drive(false);
  };
  const press = (event: KeyboardEvent) => {
    const { code, target } = event;
    // macOS reports no release of a key while Command is down.
    if (event.ctrlKey || event.metaKey || event.altKey) return stop();
    if (isTakenBy(target) || event.repeat) return;
    const turns = code.startsWith('Arrow') && (target === canvas || target === document.body);
    if (turns || MOVING_KEYS.test(code)) held.add(code);
    if (held.size > 0) drive(event.shiftKey);
  };
  const release = (event: KeyboardEvent) => {
    if (held.delete(event.code) || held.size > 0) drive(event.shiftKey);
  };
  addEventListener('keydown', press, { signal: ended });
  addEventListener('keyup', release, { signal: ended });
  addEventListener('blur', stop, { signal: ended });
}

function shortcutsOf(visit: Visit, navigation: Navigation): Record<string, () => unknown> {
  const { style } = navigation;
  const remove = () => visit.canEdit.value && removeSelected(visit);
  return {
    ...Object.fromEntries(MODES.map((mode, i) => [i + 1, () => visit.setLook({ mode })])),
    c: () => navigation.goToNextView(),
    f: () => navigation.frameSelected(),
    o: () => (style.value = style.value === 'walk' ? 'orbit' : 'walk'),
    m: () => toggleMeter(visit),
    l: () => visit.setLook({ autoExposure: !visit.look.value.autoExposure }),
    p: () => savePicture(visit),
    h: () => (visit.panelOpen.value = !visit.panelOpen.value),
    t: () => (visit.tool.value = 'translate'),
    r: () => (visit.tool.value = 'rotate'),
    x: () => (visit.tool.value = 'scale'),
    '?': () => (visit.dialog.value = 'help'),
    delete: remove,
    backspace: remove,
    escape: () => (visit.metering.value ? toggleMeter(visit) : visit.deselect()),
  };
}

export function listenToKeys(visit: Visit, navigation: Navigation): void {
  listenToHeldKeys(visit, navigation);
  const shortcuts = new Map(Object.entries(shortcutsOf(visit, navigation)));

  const actionOf = (event: KeyboardEvent): (() => unknown) | undefined => {
    const { target, shiftKey } = event;
    const key = nameOf(event);
    if (event.ctrlKey || event.metaKey) {
      // A number that was typed and entered is no longer the field's to take back.
      const entered = target instanceof Element && target.matches('[data-entered]');
      if (!visit.canEdit.value || (isTakenBy(target) && !entered)) return undefined;
      if (key === 'y' || (key === 'z' && shiftKey)) return () => visit.editor.redo();
      return key === 'z' ? () => visit.editor.undo() : undefined;
    }
    if (event.altKey || event.repeat || isTakenBy(target)) return undefined;
    if (key === 'enter' && target === visit.canvas) return () => pointAt(visit, 0, 0, shiftKey);
    return MOVING_KEYS.test(event.code) ? undefined : shortcuts.get(key);
  };
  const press = (event: KeyboardEvent) => {
    // A browser's autofill sends events without a key.
    const action = event.key ? actionOf(event) : undefined;
    if (!action) return;
    event.preventDefault();
    action();
  };
  addEventListener('keydown', press, { signal: visit.ended });
}
