// One stay in one world: its client and stage, and all that the page's controls share.
import { batch, computed, effect, signal, untracked } from '@preact/signals';
import { Client } from '../../src/client.js';
import type { WorldList } from '../../src/generated/remora/v1/service_pb.js';
import type { ClientState } from '../../src/types.js';
import { Stage, type Hit, type Look, type LuxScale } from '../stage/stage.js';
import { Editor } from './editor.js';
import type { Link } from './link.js';
import { explain } from './trouble.js';

export type Tab = 'view' | 'lights' | 'objects' | 'materials' | 'sky';
export type Tool = 'translate' | 'rotate' | 'scale';

export const DEFAULT_LOOK: Look = { mode: 'lit', autoExposure: true, exposureStops: 0 };
/** Where the panel is a sheet at the bottom. style/panel.css has the same width. */
const PHONE = '(max-width: 720px)';

/** Until the role is known, an editor has no controls. Sooner presses a server that is busy. */
const RETRY_MS = 2000;

const ignore = () => undefined;

export class Visit {
  readonly client: Client;
  readonly stage: Stage;
  readonly editor: Editor;
  readonly world: string;

  readonly #state = signal<ClientState | undefined>(undefined);
  readonly connected = computed(() => this.#state.value?.connected ?? false);
  /** The light is final, and the picture shows it. */
  readonly settled = signal(false);
  readonly revision = computed(() => this.#state.value?.revision);
  readonly #error = computed(() => this.#state.value?.error);
  readonly trouble = computed(
    () => this.#error.value && explain(this.#error.value, this.link, !!this.scene.peek()),
  );
  readonly scene = computed(() => this.editor.scene.value);
  readonly hasScene = computed(() => !!this.scene.value);
  readonly worlds = signal<WorldList | undefined>(undefined);
  readonly isEditor = computed(() => this.worlds.value?.role === 'editor');
  readonly canEdit = computed(() => this.isEditor.value && this.connected.value);

  readonly look = signal(DEFAULT_LOOK);
  /** The exposure value while it is locked, once there is a picture to take it from. */
  readonly lockedEv = computed(() => {
    void this.frame.value;
    return this.look.value.autoExposure ? undefined : this.stage.ev;
  });
  readonly loaded = signal(0);
  readonly stageError = signal<string | undefined>(undefined);
  readonly luxScale = signal<LuxScale>([]);
  /** Counts frames, for what follows the picture. */
  readonly frame = signal(0);

  readonly tab = signal<Tab>('view');
  readonly panelOpen = signal(!matchMedia(PHONE).matches);
  readonly dialog = signal<'help' | 'share' | { file: File } | undefined>(undefined);
  readonly upload = signal<{ name: string; share: number } | undefined>(undefined);
  readonly tool = signal<Tool>('translate');
  readonly metering = signal(false);
  readonly meters = signal<readonly Hit[]>([]);

  /** Each tab has its own selection, by id. The open tab's is the one that keys and gizmos act on. */
  readonly selected = { lights: signal(0), objects: signal(0), materials: signal(0) };
  readonly light = computed(() => this.#selectedIn('lights', this.scene.value?.lights));
  readonly node = computed(() => this.#selectedIn('objects', this.scene.value?.nodes));
  readonly material = computed(() => this.#selectedIn('materials', this.scene.value?.materials));

  readonly #ending = new AbortController();
  /** Fires when the visit ends. */
  readonly ended = this.#ending.signal;

  /** Throws if the browser can't draw. */
  constructor(
    readonly canvas: HTMLCanvasElement,
    readonly link: Link,
  ) {
    this.world = link.world ?? 'default';
    this.client = new Client({
      server: new URL('.', location.href),
      world: this.world,
      token: link.token,
      reflections: true,
      followScene: true,
    });
    try {
      this.stage = new Stage(canvas, this.client);
    } catch (error) {
      this.client.close();
      throw error;
    }
    this.editor = new Editor(this.client);
    this.#followClient();
    this.#followStage();
  }

  /** An effect that ends with the visit. */
  watch(run: Parameters<typeof effect>[0]): void {
    this.ended.addEventListener('abort', effect(run));
  }

  setLook(changes: Partial<Look>): void {
    this.look.value = { ...this.look.peek(), ...changes };
  }

  select(tab: keyof Visit['selected'], id: number | undefined): void {
    if (id === undefined) return;
    batch(() => {
      this.tab.value = tab;
      this.selected[tab].value = id;
    });
  }

  deselect(): void {
    batch(() => Object.values(this.selected).forEach((id) => (id.value = 0)));
  }

  refreshWorlds(): void {
    this.client.listWorlds().then(
      (list) => (this.worlds.value = list),
      () => {
        // Without a connection, `trouble` says why, and the list is asked for when that changes.
        const retry = this.connected.peek() && !this.ended.aborted;
        if (retry) setTimeout(() => this.refreshWorlds(), RETRY_MS);
      },
    );
  }

  close(): void {
    this.#ending.abort();
    this.stage.dispose();
    this.client.close();
  }

  #selectedIn<T extends { id: number }>(tab: keyof Visit['selected'], things?: T[]): T | undefined {
    if (this.tab.value !== tab || !this.isEditor.value) return undefined;
    const id = this.selected[tab].value;
    return things?.find((thing) => thing.id === id);
  }

  #followClient(): void {
    this.client.addEventListener('state', () => (this.#state.value = this.client.state), {
      signal: this.ended,
    });
    const phase = computed(() => this.connected.value || this.#error.value?.code);
    this.watch(() => {
      if (phase.value) this.refreshWorlds();
    });
    this.watch(() => {
      if (!this.isEditor.value) this.tab.value = 'view';
    });
  }

  #followStage(): void {
    const { stage } = this;
    const readStatus = () =>
      batch(() => {
        this.loaded.value = stage.loaded;
        this.stageError.value = stage.error;
        this.luxScale.value = stage.luxScale;
      });
    readStatus();
    stage.addEventListener('status', readStatus);
    stage.addEventListener('frame', () => this.frame.value++);
    const arrived = computed(() => this.#state.value?.settled);
    this.watch(() => {
      let current = arrived.value;
      this.settled.value = false;
      // If it fails, `trouble` says why.
      if (current)
        untracked(() => stage.settled()).then(() => current && (this.settled.value = true), ignore);
      return () => (current = false);
    });
    this.watch(() => void (stage.look = this.look.value));
    this.watch(() => stage.anticipate(this.editor.pendingEdits.value));
  }
}
