// The picture: a client's scene as three.js draws it. It knows nothing of the page's controls.
import { Box3, PerspectiveCamera, Raycaster, Scene, Vector2, WebGLRenderer } from 'three';
import type { Client, Edit } from '../../src/client.js';
import { RemoraLighting } from '../../src/three/webgl.js';
import { RemoraError, type Rgb } from '../../src/types.js';
import { AssetStore } from './assets.js';
import { drawingSize, limitsOf } from './device.js';
import { LightMeter, luxScaleOf, type LuxScale, type Readings, type Unit } from './exposure.js';
import { Pacer, type Change, type FramePlan } from './pacer.js';
import { Painter, type Mode } from './painter.js';
import { boxOf, pick, type Hit } from './picking.js';
import { Scenery } from './scenery.js';

export type { Hit, LuxScale, Mode };

/** Shaders may compile for seconds after all has arrived, and the page is still loading then. */
const LOADED_BEFORE_A_PICTURE = 0.99;

export interface Look {
  mode: Mode;
  /** Follows the picture's brightness. Off, the exposure stays where it was. */
  autoExposure: boolean;
  /** Stops on top of that. */
  exposureStops: number;
}

/**
 * It draws by itself, whenever the scene, the light, the look or the canvas's size has changed. It
 * fires `frame` before each frame, and `status` when `loaded`, `error` or `luxScale` has changed.
 */
export class Stage extends EventTarget {
  /** The stage sets its aspect. Its near and far planes apply only to the overlay. */
  readonly camera = new PerspectiveCamera(50, 1, 0.02, 1e5);
  /** Drawn over the picture in the screen's colours, for gizmos. */
  readonly overlay = new Scene();

  private readonly renderer: WebGLRenderer;
  private readonly lighting: RemoraLighting;
  private readonly painter: Painter;
  private readonly assets: AssetStore;
  private readonly scenery: Scenery;
  private readonly pacer: Pacer;
  private readonly lightMeter = new LightMeter();
  private readonly resizes = new ResizeObserver(() => this.invalidate());
  private readonly lifetime = new AbortController();

  private chosenLook: Look = { mode: 'lit', autoExposure: true, exposureStops: 0 };
  private edits: readonly Edit[] = [];
  private sceneChanged = true;
  /** The camera, the look and the size that the picture is of. */
  private view = '';
  private overlayMoved = false;
  private prepared = false;
  private fault?: string;
  private request?: number;
  private lastTickMs = 0;
  private readonly waiting: (() => void)[] = [];

  /** Throws if the browser has no WebGL 2. The client must follow the scene. */
  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly client: Client,
  ) {
    super();
    this.renderer = new WebGLRenderer({ canvas, antialias: true });
    const { atlasSide, imageSide, samples } = limitsOf(this.renderer);
    this.pacer = new Pacer(samples);
    this.lighting = new RemoraLighting(client, this.renderer);
    this.painter = new Painter(this.renderer, this.lighting, atlasSide);
    this.assets = new AssetStore(client, imageSide, () => this.onScene());
    this.scenery = new Scenery(this.assets, this.painter.bindings);

    const on = (target: EventTarget, type: string, listener: () => void): void =>
      target.addEventListener(type, listener, { signal: this.lifetime.signal });
    on(client, 'scene', () => this.follow());
    on(client, 'state', () => this.release());
    on(this.lighting, 'change', () => this.note('light'));
    on(canvas, 'webglcontextlost', () => this.setFault('The browser has taken the GPU away.'));
    on(canvas, 'webglcontextrestored', () => {
      this.painter.forgetShadows();
      this.pacer.forgetPicture();
      this.setFault(undefined);
    });
    this.renderer.debug.onShaderError = (gl, program, _, fragment) => {
      const log = `${gl.getProgramInfoLog(program)} ${gl.getShaderInfoLog(fragment)}`;
      this.setFault(`This GPU's driver refused the page's shaders: ${log}`);
    };
    this.resizes.observe(canvas);
    this.follow();
    void this.painter.prepare().finally(() => {
      this.prepared = true;
      this.invalidate();
    });
  }

  get look(): Look {
    return this.chosenLook;
  }

  set look(look: Look) {
    this.chosenLook = look;
    this.invalidate();
  }

  /** The exposure value at ISO 100, before `exposureStops`. Set it while `autoExposure` is off. */
  get ev(): number | undefined {
    return this.lightMeter.ev;
  }

  set ev(ev: number) {
    this.lightMeter.ev = ev;
    this.note('view');
  }

  /** The share of the scene's meshes and images that has arrived. */
  get loaded(): number {
    return Math.min(
      this.client.scene ? this.assets.loaded : 0,
      this.lightMeter.hasRead ? 1 : LOADED_BEFORE_A_PICTURE,
    );
  }

  /** Why the scene can't be drawn now. The stage goes on trying. */
  get error(): string | undefined {
    return this.fault ?? this.assets.error;
  }

  get luxScale(): LuxScale {
    return luxScaleOf(this.lightMeter.decades);
  }

  /** Asks for a frame, after the camera or the overlay has moved. */
  invalidate(): void {
    this.overlayMoved = true;
    this.wake();
  }

  /** Resolves after a frame that has the whole scene, its settled light and a steady exposure. */
  async settled(): Promise<void> {
    this.updateLens();
    this.lighting.update(this.camera);
    await this.client.settled();
    // It fails while the context is lost, and then the frames that follow bring the light.
    await this.lighting.flush().catch(() => undefined);
    this.invalidate();
    await new Promise<void>((resolve) => this.waiting.push(resolve));
  }

  /** Shows at once the edits that `anticipated` knows, until the next call. */
  anticipate(edits: readonly Edit[]): void {
    if (edits.length + this.edits.length === 0) return;
    this.edits = edits;
    this.sceneChanged = true;
    this.note('view');
  }

  /** x and y run from -1 to 1, with y up. It sees through cut-outs and glass. */
  pick(x: number, y: number): Hit | undefined {
    this.updateScenery();
    this.updateLens();
    const caster = new Raycaster();
    caster.setFromCamera(new Vector2(x, y), this.camera);
    return pick(this.scenery.batches, caster.ray);
  }

  /** Around a node and its descendants, in the world. */
  boxOf(nodeId: number): Box3 {
    this.updateScenery();
    const { batches, state } = this.scenery;
    return state ? boxOf(batches, state, nodeId) : new Box3();
  }

  /** In lux. `direct` is absent without a server. */
  async meter({ position, normal }: Hit): Promise<{ indirect: Rgb; direct?: Rgb }> {
    const spots = [{ position, normal }];
    const [[{ irradiance }], direct] = await Promise.all([
      this.lighting.measure(spots),
      this.client.measureDirect(spots).catch((error: unknown) => {
        if (!(error instanceof RemoraError)) throw error;
        return [];
      }),
    ]);
    return { indirect: irradiance, direct: direct.at(0) };
  }

  /** A PNG of the present view, without the overlay. */
  async picture(): Promise<Blob> {
    if (this.fault !== undefined) throw new Error(this.fault);
    this.update(0);
    this.wake();
    if (!this.scenery.state) throw new Error('There is no scene yet.');
    for (const plan of this.pacer.finish(performance.now())) this.draw(plan);
    this.painter.present();
    const encoded = new Promise<Blob | null>((resolve) => this.canvas.toBlob(resolve));
    this.present();
    const png = await encoded;
    if (!png) throw new Error('The browser could not encode the picture.');
    return png;
  }

  dispose(): void {
    this.lifetime.abort();
    cancelAnimationFrame(this.request ?? 0);
    this.resizes.disconnect();
    const { scenery, assets, painter, lighting, renderer } = this;
    for (const part of [scenery, assets, painter, lighting, renderer]) part.dispose();
    renderer.forceContextLoss();
  }

  private tick(): void {
    if (this.pacer.busy) {
      this.lighting.update(this.camera);
      this.request = requestAnimationFrame(() => this.tick());
      return;
    }
    const seconds = (performance.now() - this.lastTickMs) / 1000;
    this.request = undefined;
    if (!this.prepared || this.fault !== undefined) return;
    this.dispatchEvent(new Event('frame'));
    this.update(seconds);
    if (!this.scenery.state) return;

    const plan = this.pacer.next(performance.now());
    if (plan) this.draw(plan);
    if (plan || this.overlayMoved) this.present();
    if (!this.pacer.finished || !this.lightMeter.steady || !this.lighting.upToDate) this.wake();
    this.release();
  }

  private update(seconds: number): void {
    this.updateScenery();
    this.updateView();
    this.lighting.update(this.camera);
    if (!this.look.autoExposure) this.lightMeter.hold();
    if (this.lightMeter.adapt(seconds)) this.note('exposure');
  }

  private updateScenery(): void {
    if (!this.sceneChanged || !this.client.scene) return;
    this.sceneChanged = false;
    this.scenery.update(this.client.scene, this.edits);
  }

  private updateLens(): void {
    const { camera, canvas } = this;
    if (canvas.clientHeight > 0) camera.aspect = canvas.clientWidth / canvas.clientHeight;
    camera.updateProjectionMatrix();
    camera.updateMatrixWorld();
  }

  private updateView(): void {
    const { camera, canvas } = this;
    const size = drawingSize(canvas);
    if (size && (size.x !== canvas.width || size.y !== canvas.height)) {
      this.renderer.setSize(size.x, size.y, false);
      this.pacer.forgetPicture();
    }
    this.updateLens();
    const view = JSON.stringify([camera.matrixWorld, camera.projectionMatrix, this.look, size]);
    if (view !== this.view) this.note('view');
    this.view = view;
  }

  private draw(plan: FramePlan): void {
    const { camera, look, lightMeter } = this;
    const unit = look.mode === 'indirect' ? 'lux' : 'nits';
    const exposure = lightMeter.factor(unit) * 2 ** look.exposureStops;
    const luxDecades = lightMeter.decades;
    this.painter.draw(this.scenery, { camera, mode: look.mode, exposure, luxDecades }, plan);
    void this.painter.read().then((readings) => {
      this.pacer.ended(plan, performance.now());
      if (readings && plan.metered) this.takeReadings(readings, unit);
    });
  }

  private takeReadings(readings: Readings, unit: Unit): void {
    const { mode, autoExposure } = this.look;
    const isFirst = !this.lightMeter.hasRead;
    const { exposureJumped, scaleChanged } = this.lightMeter.take(readings, unit, autoExposure);
    if (exposureJumped) this.pacer.forgetPicture();
    if (scaleChanged && mode === 'lux') this.note('exposure');
    if (scaleChanged || isFirst) this.dispatchEvent(new Event('status'));
  }

  private present(): void {
    // The very first frame only finds the exposure.
    if (!this.lightMeter.hasRead) return;
    this.overlayMoved = false;
    this.painter.present();
    this.renderer.render(this.overlay, this.camera);
  }

  private wake(): void {
    if (this.request !== undefined || this.lifetime.signal.aborted) return;
    this.lastTickMs = performance.now();
    this.request = requestAnimationFrame(() => this.tick());
  }

  private note(change: Change): void {
    this.pacer.note(change, performance.now());
    this.wake();
  }

  private follow(): void {
    this.assets.want(this.client.scene?.assets ?? []);
    this.onScene();
  }

  private onScene(): void {
    this.sceneChanged = true;
    this.note('view');
    this.dispatchEvent(new Event('status'));
  }

  private setFault(fault: string | undefined): void {
    this.fault = fault;
    this.note('view');
    this.dispatchEvent(new Event('status'));
  }

  private release(): void {
    const drawn = this.request === undefined && this.pacer.finished;
    if (!drawn || this.loaded < 1 || !this.client.state.settled) return;
    for (const resolve of this.waiting.splice(0)) resolve();
  }
}
