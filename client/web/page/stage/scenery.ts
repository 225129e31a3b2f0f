// The client's scene, kept ready to draw while states and assets arrive.
import { Box3 } from 'three';
import type { Edit } from '../../src/client.js';
import type { SceneState } from '../../src/generated/remora/v1/scene_pb.js';
import { anticipated } from './anticipation.js';
import type { AssetStore } from './assets.js';
import { Batches } from './batches.js';
import { lightsOf, type Light } from './lights.js';
import { Materials } from './materials.js';
import { boundsOf } from './maths.js';
import type { Bindings } from './programs.js';
import { Sky } from './sky.js';

export class Scenery {
  readonly batches = new Batches();
  readonly sky = new Sky();
  lights: Light[] = [];
  bounds = new Box3();
  /** What is shown, with the anticipated edits. */
  state?: SceneState;

  private readonly materials: Materials;
  /** The last that had all its assets. */
  private whole?: SceneState;
  private shadowChanges: Box3[] = [];

  constructor(
    private readonly assets: AssetStore,
    bindings: Bindings,
  ) {
    this.materials = new Materials(bindings);
  }

  /** The first scene appears piece by piece. A later one waits until its assets are all here. */
  update(newest: SceneState, edits: readonly Edit[]): void {
    if (this.assets.loaded === 1) this.whole = newest;
    const state = (this.state = anticipated(this.whole ?? newest, edits));
    const paints = this.materials.update(state.materials, this.assets);
    this.shadowChanges = this.shadowChanges.concat(this.batches.update(state, paints, this.assets));
    this.sky.update(state, this.assets);
    this.lights = lightsOf(state);
    this.bounds = boundsOf(state);
    if (this.whole === newest) this.assets.freeUnwanted();
  }

  /** The boxes in which shadows have changed since the last call. */
  takeShadowChanges(): Box3[] {
    return this.shadowChanges.splice(0);
  }

  dispose(): void {
    for (const part of [this.batches, this.materials, this.sky]) part.dispose();
  }
}
