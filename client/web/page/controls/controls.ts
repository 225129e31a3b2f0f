// Joins a visit to the mouse, the keys, the fingers and the address bar.
import { computed, untracked } from '@preact/signals';
import { pointAt } from '../model/actions.js';
import { showLink, type Link } from '../model/link.js';
import { DEFAULT_LOOK, type Visit } from '../model/visit.js';
import { Gizmo } from './gizmo.js';
import { listenToKeys } from './keys.js';
import { Navigation, pointOf } from './navigation.js';

/** A press that travels further, in pixels, is a drag. Less takes a shaky tap for one. */
const CLICK_TRAVEL_PX = 6;
/** The address follows a view that has rested this long. Browsers refuse frequent changes. */
const ADDRESS_DELAY_MS = 400;

export class Controls {
  readonly gizmo: Gizmo;
  readonly navigation: Navigation;

  constructor(readonly visit: Visit) {
    // The gizmo listens first, so that it can take a press from the navigation.
    this.gizmo = new Gizmo(visit);
    this.navigation = new Navigation(visit);
    this.gizmo.controls.addEventListener('dragging-changed', ({ value }) => {
      this.navigation.enabled = !value;
    });
    listenToKeys(visit, this.navigation);
    this.#listenToClicks();
    this.#tellGestures();
    this.show(visit.link);
    this.#followScenes();
    visit.watch(() => {
      const link = this.link();
      const timer = setTimeout(() => link.viewpoint && showLink(link), ADDRESS_DELAY_MS);
      return () => clearTimeout(timer);
    });
  }

  /** To the present view, without a token. */
  link(): Link {
    const { world, look, lockedEv } = this.visit;
    return {
      world,
      viewpoint: this.navigation.viewpoint.value,
      look: look.value,
      ev: lockedEv.value,
    };
  }

  /** Goes to a link's view. */
  show({ viewpoint, look, ev }: Link): void {
    if (viewpoint) this.navigation.goTo(viewpoint);
    if (ev !== undefined) this.visit.stage.ev = ev;
    this.visit.setLook({ ...DEFAULT_LOOK, ...look, autoExposure: ev === undefined });
  }

  /** A scene starts at its first camera. After a new export of the same scene, the camera stays. */
  #followScenes(): void {
    const { visit, navigation } = this;
    const fingerprint = computed(() => visit.scene.value?.fingerprint.join());
    let known: Set<string> | undefined;
    visit.watch(() => {
      if (fingerprint.value === undefined) return;
      untracked(() => {
        const names = visit.scene.value?.nodes.map((node) => node.name) ?? [];
        const kept = names.filter((name) => name && known?.has(name)).length;
        const isAnother = known ? kept <= names.length / 2 : !navigation.viewpoint.value;
        known = new Set(names);
        visit.deselect();
        visit.meters.value = [];
        // Saved cameras outlive the scene that they were for.
        const first = navigation.views.value.find((view) => !view.saved);
        if (isAnother && first) navigation.goTo(first);
      });
    });
  }

  #listenToClicks(): void {
    const { canvas } = this.visit;
    let press: PointerEvent | undefined;
    canvas.addEventListener('pointerdown', (event) => {
      const free = event.isPrimary && event.button === 0 && !this.gizmo.controls.dragging;
      press = free ? event : undefined;
    });
    canvas.addEventListener('pointermove', ({ clientX, clientY }) => {
      if (press && Math.hypot(clientX - press.clientX, clientY - press.clientY) > CLICK_TRAVEL_PX) {
        press = undefined;
      }
    });
    canvas.addEventListener('pointerup', (event) => {
      const { x, y } = pointOf(event, canvas);
      if (press) pointAt(this.visit, x, y, event.shiftKey || event.ctrlKey || event.metaKey);
      press = undefined;
    });
  }

  /** All that one press of a button or a key changes is one step of the undo history. */
  #tellGestures(): void {
    const { editor, ended } = this.visit;
    const begin = () => editor.beginGesture();
    const options = { capture: true, signal: ended };
    addEventListener('pointerdown', begin, options);
    addEventListener(
      'keydown',
      ({ repeat, key }) => void (repeat || ['Control', 'Meta', 'Shift'].includes(key) || begin()),
      options,
    );
  }
}
