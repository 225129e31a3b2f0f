// The passes of a frame. It fills a G-buffer and lights that, as the native preview does, so each
// pixel looks its light up once, and all opaque materials share one program that does it.
import {
  BufferGeometry,
  Camera,
  Float32BufferAttribute,
  Matrix3,
  Matrix4,
  Mesh,
  Uniform,
  Vector2,
  Vector3,
  Vector4,
  type PerspectiveCamera,
  type RawShaderMaterial,
  type Texture,
  type WebGLRenderer,
  type WebGLRenderTarget,
} from 'three';
import type { RemoraLighting } from '../../src/three/webgl.js';
import { PALETTE, type Decades, type Readings } from './exposure.js';
import { albedoTable } from './gloss.js';
import { Lamps } from './lamps.js';
import { planLights } from './lights.js';
import { jitterAt } from './maths.js';
import type { FramePlan } from './pacer.js';
import { FRAGMENT, screenProgram, type Bindings } from './programs.js';
import type { Scenery } from './scenery.js';
import { GRID, Targets } from './targets.js';

export type Mode = 'lit' | 'indirect' | 'direct' | 'cells' | 'lux';

export interface Shot {
  camera: PerspectiveCamera;
  mode: Mode;
  /** The factor on light before the tone map. */
  exposure: number;
  luxDecades: Decades;
}

// The kView constants of frame.glsl.
const VIEWS: Record<Mode, number> = { lit: 0, direct: 0, indirect: 1, cells: 2, lux: 6 };

// The near plane is this far away, or this share of the way to the scene. Further cuts into what is
// close, and nearer lets distant surfaces flicker through each other.
const NEAR_M = 0.03;
const NEAR_SHARE = 0.25;
// Shadows take every third point of the jitter's sequence. With every point they would move in step
// with the pixels, and their edges would not average out.
const SHADOW_JITTER_STRIDE = 3;

/** From the world's axes about the eye to the clip plane, with no far plane. */
function projectionOf(camera: PerspectiveCamera, near: number): Matrix4 {
  const projection = camera.projectionMatrix.clone();
  [projection.elements[10], projection.elements[14]] = [-1, -2 * near];
  return projection.multiply(new Matrix4().extractRotation(camera.matrixWorldInverse));
}

/** The inverse of a projection, for directions. */
function raysOf({ elements: e }: Matrix4): Matrix3 {
  return new Matrix3(e[0], e[4], e[8], e[1], e[5], e[9], e[3], e[7], e[11]).invert();
}

export class Painter {
  readonly bindings: Bindings;
  private readonly targets = new Targets();
  private readonly lamps: Lamps;
  private readonly frame = {
    // The native preview's ball, of radius w. three.js's default of 1 would put one round the eye.
    prop: new Vector4(0, 0, 0, 0),
    shadow_jitter: new Vector2(),
    lights: 0,
    matte: 0,
    shadow_bands: 1,
    tone_map: 0,
    direct: 1,
    indirect: 1,
    rays: new Matrix3(),
    forward: new Vector3(),
    size: new Vector2(),
    view: 0,
    exposure: 1,
  };
  private readonly uniforms = {
    frame: new Uniform(this.frame),
    albedo_table: new Uniform(albedoTable()),
    surfaces: new Uniform(this.targets.gBuffer.textures[0]),
    finishes: new Uniform(this.targets.gBuffer.textures[1]),
    metering: new Uniform(false),
    palette: new Uniform(PALETTE.flat()),
    lux_decades: new Uniform(new Vector2()),
    radiance: new Uniform(this.targets.radiance.texture),
    history: new Uniform<Texture | null>(null),
    history_size: new Uniform(new Vector2()),
    to_previous_clip: new Uniform(new Matrix4()),
    weight: new Uniform(1),
    stale: new Uniform(false),
  };
  private readonly passes: Record<'shade' | 'resolve' | 'present', RawShaderMaterial>;
  private readonly triangle = new Mesh(new BufferGeometry());
  private readonly noCamera = new Camera();
  private previous = { eye: new Vector3(), projection: new Matrix4() };

  constructor(
    private readonly renderer: WebGLRenderer,
    lighting: RemoraLighting,
    atlasSide: number,
  ) {
    this.lamps = new Lamps(renderer, atlasSide);
    const uniforms = { ...lighting.uniforms, ...this.lamps.uniforms, ...this.uniforms };
    this.bindings = { uniforms, blocks: this.lamps.blocks };
    this.passes = {
      shade: screenProgram(FRAGMENT.shade, { uniforms, uniformsGroups: this.lamps.blocks }),
      resolve: screenProgram(FRAGMENT.resolve, { uniforms }),
      present: screenProgram(FRAGMENT.present, { uniforms }),
    };
    const corners = new Float32BufferAttribute([-1, -1, 0, 3, -1, 0, -1, 3, 0], 3);
    this.triangle.geometry.setAttribute('position', corners);
    this.triangle.frustumCulled = false;
    renderer.autoClear = false;
    renderer.setClearColor(0, 0);
  }

  /** Compiles the slowest program without holding up the page, where the browser can. */
  async prepare(): Promise<void> {
    if (!this.renderer.extensions.has('KHR_parallel_shader_compile')) return;
    this.triangle.material = this.passes.shade;
    await this.renderer.compileAsync(this.triangle, this.noCamera);
  }

  /** After a lost context. */
  forgetShadows(): void {
    this.lamps.forgetShadows();
  }

  /** Adds a frame to the picture. */
  draw(scenery: Scenery, shot: Shot, plan: FramePlan): void {
    const { renderer, targets } = this;
    const eye = new Vector3().setFromMatrixPosition(shot.camera.matrixWorld);
    const eyeToClip = this.aim(scenery, shot, plan, eye);
    this.drawShadows(scenery, eye);

    renderer.setRenderTarget(targets.gBuffer);
    renderer.clear();
    scenery.batches.draw(renderer, 'surface', eyeToClip);

    Object.assign(this.bindings.uniforms, scenery.sky.uniforms);
    this.cover(targets.radiance, this.passes.shade);
    if (VIEWS[shot.mode] === VIEWS.lit) scenery.batches.draw(renderer, 'glass', eyeToClip);

    this.cover(targets.nextHistory, this.passes.resolve);
    targets.swapHistory();
    this.uniforms.history.value = targets.history.texture;
    this.uniforms.history_size.value.copy(this.frame.size);
  }

  /** Of the last frame. They come once the GPU has ended it, or are lost with the context. */
  async read(): Promise<Readings | undefined> {
    const { readings } = this.targets;
    this.uniforms.metering.value = true;
    this.cover(readings, this.passes.shade);
    this.uniforms.metering.value = false;
    const count = GRID.width * GRID.height;
    const bytes = new Uint8Array(4 * count);
    const read = await this.renderer
      .readRenderTargetPixelsAsync(readings, 0, 0, GRID.width, GRID.height, bytes)
      .catch(() => undefined);
    if (!read) return undefined;
    const stopsAt = (at: number): Float32Array =>
      new Float32Array(count).map((_, i) => bytes[4 * i + at] - 128 + bytes[4 * i + at + 1] / 256);
    return { brightness: stopsAt(0), lux: stopsAt(2) };
  }

  /** Puts the picture on the canvas, with a clear depth buffer. */
  present(): void {
    this.cover(null, this.passes.present);
    this.renderer.clearDepth();
  }

  dispose(): void {
    const { targets, lamps, passes, triangle, uniforms } = this;
    const table = uniforms.albedo_table.value;
    for (const part of [targets, lamps, table, triangle.geometry, ...Object.values(passes)]) {
      part.dispose();
    }
  }

  /** Sets the frame's uniforms, and returns its jittered projection. */
  private aim(scenery: Scenery, shot: Shot, plan: FramePlan, eye: Vector3): Matrix4 {
    const { frame, uniforms, previous } = this;
    const whole = this.renderer.getDrawingBufferSize(new Vector2());
    frame.size.copy(whole).multiplyScalar(plan.scale).ceil();
    this.targets.fit(whole, frame.size);

    const near = Math.max(NEAR_M, NEAR_SHARE * scenery.bounds.distanceToPoint(eye));
    const projection = projectionOf(shot.camera, near);
    const shift = new Vector2(...jitterAt(plan.sample)).multiplyScalar(2).divide(frame.size);
    // The native preview's rows run downwards.
    const jitter = new Matrix4().makeTranslation(shift.x, -shift.y, 0);
    const eyeToClip = jitter.clone().multiply(projection);
    uniforms.to_previous_clip.value
      .makeTranslation(eye.clone().sub(previous.eye))
      .premultiply(jitter.multiply(previous.projection));
    this.previous = { eye, projection };

    frame.rays = raysOf(eyeToClip);
    shot.camera.getWorldDirection(frame.forward);
    frame.shadow_jitter.set(...jitterAt(SHADOW_JITTER_STRIDE * plan.sample));
    frame.view = VIEWS[shot.mode];
    frame.indirect = shot.mode === 'direct' ? 0 : 1;
    frame.exposure = shot.exposure;
    uniforms.lux_decades.value.set(...shot.luxDecades);
    uniforms.weight.value = plan.weight;
    uniforms.stale.value = plan.stale;
    return eyeToClip;
  }

  private drawShadows(scenery: Scenery, eye: Vector3): void {
    const viewer = { position: eye, forward: this.frame.forward };
    const lights = planLights(scenery.lights, scenery.bounds, viewer, this.lamps.atlasSide);
    this.frame.lights = lights.length;
    scenery.batches.placeEye(eye);
    this.lamps.forgetShadows(scenery.takeShadowChanges());
    this.lamps.update(lights, eye, scenery.batches);
  }

  private cover(target: WebGLRenderTarget | null, pass: RawShaderMaterial): void {
    this.renderer.setRenderTarget(target);
    this.triangle.material = pass;
    this.renderer.render(this.triangle, this.noCamera);
  }
}
