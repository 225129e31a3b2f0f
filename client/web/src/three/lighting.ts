// What RemoraLighting is on both of three.js's renderers. It imports only types from three.js,
// which has a module for each renderer.
import type { Camera, Material, Mesh, Object3D } from 'three';
import type { Client } from '../client.js';
import type { MeterSpot, Reading } from '../mirror/meter.js';
import type { Mirror, MirrorStats } from '../mirror/mirror.js';
import type { Vec3 } from '../types.js';
import { ViewTracker } from './tracker.js';

export interface AddOptions {
  /**
   * For things that the server's scene does not contain, such as characters and props. Without it,
   * a material that has been added before stays as it was.
   */
  air?: boolean;
}

/** For each material that is lit, how, and what gives it its own lighting back. */
const patches = new WeakMap<Material, { air: boolean; undo: () => void }>();

/** It fires `change` when new light waits for `update`, for a page that draws only on demand. */
export abstract class Lighting<Texture> extends EventTarget {
  /** Scales the light. At 1, the default, it is in three.js's own physical units. */
  intensity = 1;
  /** That of the camera's view: see `View`. */
  resolutionScale = 1;

  protected readonly mirror: Mirror<Texture>;
  readonly #tracker: ViewTracker;
  readonly #added = new Set<WeakRef<Material>>();

  protected constructor(client: Client, mirror: Mirror<Texture>) {
    super();
    this.mirror = mirror;
    this.#tracker = new ViewTracker(client);
    mirror.addEventListener('change', () => this.dispatchEvent(new Event('change')));
  }

  /** The GPU has all that the client holds. */
  get upToDate(): boolean {
    return this.mirror.upToDate;
  }

  get stats(): Readonly<MirrorStats> {
    return this.mirror.stats;
  }

  /**
   * Lights a material, or all those under an object, in place of ambient light, light maps and
   * environment maps. Those still light the points for which no cell has arrived. It takes standard,
   * physical, Lambert, Phong and toon materials, and leaves others alone. A clone of a material must
   * be added too.
   */
  add(target: Object3D | Material, options: AddOptions = {}): void {
    for (const material of materialsOf(target)) {
      if (!takesLight(material)) continue;
      const air = options.air ?? patches.get(material)?.air ?? false;
      this.remove(material);
      const unpatch = this.patch(material, air);
      const reference = new WeakRef(material);
      const undo = () => {
        unpatch();
        this.#added.delete(reference);
      };
      this.#added.add(reference);
      patches.set(material, { air, undo });
      material.needsUpdate = true;
    }
  }

  /** Undoes `add`. */
  remove(target: Object3D | Material): void {
    for (const material of materialsOf(target)) {
      patches.get(material)?.undo();
      if (patches.delete(material)) material.needsUpdate = true;
    }
  }

  /** Once a frame, before rendering. It tells the client of the camera, and uploads changes. */
  update(camera: Camera): void {
    camera.updateWorldMatrix(true, false);
    const m = camera.matrixWorld.elements;
    const position = { x: m[12], y: m[13], z: m[14] };
    this.#tracker.track(position, { x: -m[8], y: -m[9], z: -m[10] }, this.resolutionScale);
    this.mirror.update(position);
    this.setUniforms(position);
  }

  /** Uploads all that the client holds now, without waiting for frames. */
  flush(): Promise<void> {
    return this.mirror.flush();
  }

  /** What shaders read at these points now. Without a footprint, a point has the camera's. */
  measure(spots: readonly MeterSpot[]): Promise<Reading[]> {
    return this.mirror.measure(spots);
  }

  /** Materials get their own lighting back. The client stays open. */
  dispose(): void {
    this.#tracker.dispose();
    this.mirror.dispose();
    for (const reference of this.#added) {
      const material = reference.deref();
      if (material) this.remove(material);
    }
  }

  /** Returns what undoes it. */
  protected abstract patch(material: Material, air: boolean): () => void;
  /** Gives shaders the intensity, the mirror's texture, and the origin of their positions. */
  protected abstract setUniforms(origin: Vec3): void;
}

function takesLight(material: Material): boolean {
  return ['Standard', 'Lambert', 'Phong', 'Toon'].some(
    (kind) => `isMesh${kind}Material` in material || `isMesh${kind}NodeMaterial` in material,
  );
}

function materialsOf(target: Object3D | Material): Set<Material> {
  if ('isMaterial' in target) return new Set([target]);
  const materials = new Set<Material>();
  target.traverse((object) => {
    for (const material of [(object as Partial<Mesh>).material ?? []].flat()) {
      materials.add(material);
    }
  });
  return materials;
}
