// Moves the camera by mouse, touch, keys and the thumb stick.
import { computed, signal } from '@preact/signals';
import { Box3, MathUtils, Sphere, Vector2, Vector3 } from 'three';
import { OrbitControls } from 'three/addons/controls/OrbitControls.js';
import type { SceneState } from '../../src/generated/remora/v1/scene_pb.js';
import { LENS_DEGREES, type Viewpoint } from '../model/link.js';
import { facing, isSun } from '../model/things.js';
import type { Visit } from '../model/visit.js';
import { boundsOf, vectorOf } from '../stage/maths.js';

/** Keys cross the scene in this time. Longer is tedious, and shorter overshoots. */
const CROSSING_S = 10;
/** How fast the arrow keys turn, in rad/s. Faster makes aiming hard. */
const TURN_RAD_S = 1.2;
/** A frame moves the camera for this long at most. Longer flings it after a stall. */
const MAX_STEP_S = 0.25;
/** A surface counts as this far at least, as a share of the scene's size, so the wheel can pass it. */
const MIN_DEPTH_SHARE = 0.02;
/** A thing without a size is framed with this share of the scene around it. */
const POINT_FRAME_SHARE = 0.1;
/** A walker turns about a point this far ahead, in metres, which is to say on the spot. */
const NECK_M = 0.001;
/** OrbitControls loses the heading of a view that is straight up or down. A larger tilt shows. */
const LEAST_TILT_RAD = 0.001;
/** Turns for a drag over the picture's height. A walker drags the picture, so it is negative. */
const DRAG_TURNS = { orbit: 0.45, walk: -0.2 };
/** From the front, a little to the right and above. Steeper hides walls, and flatter the floor. */
const OVERVIEW = { forward: new Vector3(-0.4, -0.45, -1).normalize(), lens: 45 };
/** An upright phone sees no more than this from top to bottom, in degrees. More distorts. */
const MAX_UPRIGHT_FOV = 85;

const UP = new Vector3(0, 1, 0);

export interface NamedView extends Viewpoint {
  name: string;
  saved: boolean;
}

/** Looks along `forward` from where the box just fits the picture. */
function framing(box: Box3, forward: Vector3, lens: number): Viewpoint {
  const { center, radius } = box.getBoundingSphere(new Sphere());
  const distance = (radius > 0 ? radius : 1) / Math.sin(MathUtils.degToRad(lens / 2));
  return { position: center.addScaledVector(forward, -distance), forward, up: UP, lens };
}

/** The scene's cameras, the saved ones, and a view of it all. */
function viewsOf(scene: SceneState): NamedView[] {
  const views = scene.cameras.map((camera) => ({
    name: camera.name,
    saved: camera.saved,
    position: vectorOf(camera.positionM),
    forward: vectorOf(camera.forward),
    up: vectorOf(camera.up),
    lens: MathUtils.clamp(
      MathUtils.radToDeg(camera.verticalFovRad),
      LENS_DEGREES.min,
      LENS_DEGREES.max,
    ),
  }));
  const overview = framing(boundsOf(scene), OVERVIEW.forward, OVERVIEW.lens);
  return [...views, { ...overview, name: 'Overview', saved: false }];
}

/** Where an event is in the picture, from -1 to 1 with y up. */
export function pointOf({ clientX, clientY }: MouseEvent, canvas: Element): Vector2 {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return new Vector2(((clientX - left) / width) * 2 - 1, 1 - ((clientY - top) / height) * 2);
}

export class Navigation {
  readonly style = signal<'orbit' | 'walk'>('orbit');
  /** Nothing until a link or the scene has given one. */
  readonly viewpoint = signal<Viewpoint | undefined>(undefined);
  readonly views = computed(() =>
    this.#visit.scene.value ? viewsOf(this.#visit.scene.value) : [],
  );
  /** The index of the one among them that the camera is at, or -1. */
  readonly presentView = computed(() => {
    const here = this.viewpoint.value;
    const isHere = (view: Viewpoint) =>
      !!here && here.position.distanceTo(view.position) + here.forward.angleTo(view.forward) < 1e-3;
    const views = this.views.value;
    // Several may be the same view, and then the one that was chosen counts.
    const chosen = views.findIndex((view) => view.name === this.#chosen.value && isHere(view));
    return chosen >= 0 ? chosen : views.findIndex(isHere);
  });
  readonly #chosen = signal<string | undefined>(undefined);
  readonly #visit: Visit;
  readonly #orbit: OrbitControls;
  #lens = OVERVIEW.lens;
  /** Right, up and ahead, in units of the walking speed; and left and up, for turning. */
  #drive = { move: new Vector3(), turn: new Vector2(), radius: 1, sinceMs: 0, request: 0 };

  constructor(visit: Visit) {
    this.#visit = visit;
    this.#orbit = new OrbitControls(visit.stage.camera, visit.canvas);
    this.#orbit.zoomToCursor = true;
    this.#orbit.zoomSpeed = 1.5;
    this.#orbit.addEventListener('change', () => this.#moved());
    this.#aimBeforeGestures();
    // Else Chromium takes a quick swipe for a fling, and spends the next tap on stopping it.
    visit.canvas.addEventListener('touchmove', (event) => event.preventDefault(), {
      passive: false,
      signal: visit.ended,
    });
    visit.watch(() => void (this.#orbit.rotateSpeed = DRAG_TURNS[this.style.value]));

    const resizes = new ResizeObserver(() => this.#fitLens());
    resizes.observe(visit.canvas);
    visit.ended.addEventListener('abort', () => {
      resizes.disconnect();
      cancelAnimationFrame(this.#drive.request);
      this.#orbit.dispose();
    });
  }

  /** Off while a gizmo has the pointer. */
  set enabled(enabled: boolean) {
    this.#orbit.enabled = enabled;
  }

  goTo({ position, forward, up, lens, name }: Viewpoint & { name?: string }): void {
    this.#chosen.value = name;
    const { camera } = this.#visit.stage;
    camera.position.copy(position);
    camera.quaternion.copy(facing(forward, up));
    this.setLens(lens);
  }

  setLens(degrees: number): void {
    this.#lens = degrees;
    this.#fitLens();
    this.#moved();
  }

  goToNextView(): void {
    const views = this.views.value;
    const next = views.at((this.presentView.value + 1) % views.length);
    if (next) this.goTo(next);
  }

  /** Brings the selected thing, or else the whole scene, into the picture. */
  frameSelected(): void {
    const { stage, node, light } = this.#visit;
    const size = new Vector3().setScalar(this.#sceneSize() * POINT_FRAME_SHARE);
    const around = (point: Vector3) => new Box3().setFromCenterAndSize(point, size);
    let box = this.#bounds();
    if (node.value) {
      box = stage.boxOf(node.value.id);
      if (box.isEmpty()) box = around(new Vector3().fromArray(node.value.toWorld, 9));
    } else if (light.value && !isSun(light.value)) {
      box = around(vectorOf(light.value.values?.positionM));
    }
    this.goTo(framing(box, stage.camera.getWorldDirection(new Vector3()), this.#lens));
  }

  /** Keeps moving and turning, until it is called with zeros. */
  drive(move: Vector3, turn = new Vector2()): void {
    this.#advance();
    cancelAnimationFrame(this.#drive.request);
    Object.assign(this.#drive, { move, turn });
    if (move.lengthSq() + turn.lengthSq() === 0) return;
    this.#drive.radius = this.style.peek() === 'walk' ? NECK_M : this.#depthAt(new Vector2());
    const step = () => {
      this.#advance();
      this.#drive.request = requestAnimationFrame(step);
    };
    this.#drive.request = requestAnimationFrame(step);
  }

  #advance(): void {
    const { move, turn, sinceMs } = this.#drive;
    this.#drive.sinceMs = performance.now();
    const seconds = Math.min((this.#drive.sinceMs - sinceMs) / 1000, MAX_STEP_S);
    const { camera } = this.#visit.stage;
    const walking = this.style.peek() === 'walk';
    if (move.lengthSq() > 0) {
      const way = new Vector3(move.x, 0, -move.z).applyQuaternion(camera.quaternion);
      if (walking) way.setY(0).setLength(Math.hypot(move.x, move.z));
      way.y += move.y;
      camera.position.addScaledVector(way, (seconds * this.#sceneSize()) / CROSSING_S);
      this.#moved();
    }
    if (turn.lengthSq() > 0) {
      this.#aim(this.#drive.radius);
      const angle = TURN_RAD_S * seconds * (walking ? -1 : 1);
      this.#orbit.rotateLeft(turn.x * angle);
      this.#orbit.rotateUp(turn.y * angle);
    }
  }

  /** OrbitControls turns, pans and zooms by its target, so each gesture gets a fitting one first. */
  #aimBeforeGestures(): void {
    const { canvas, ended } = this.#visit;
    const options = { capture: true, passive: true, signal: ended };
    const pointers = new Set<number>();
    const aim = (event: MouseEvent, turning: boolean) => {
      const onTheSpot = turning && this.style.peek() === 'walk';
      this.#aim(onTheSpot ? NECK_M : this.#depthAt(pointOf(event, canvas)));
    };
    const press = (event: PointerEvent) => {
      if (event.isPrimary) pointers.clear();
      pointers.add(event.pointerId);
      const modified = event.shiftKey || event.ctrlKey || event.metaKey;
      aim(event, pointers.size === 1 && (modified ? event.button === 2 : event.button === 0));
    };
    const release = (event: PointerEvent) => {
      pointers.delete(event.pointerId);
      if (pointers.size === 1) aim(event, true);
    };
    canvas.addEventListener('pointerdown', press, options);
    canvas.addEventListener('pointerup', release, options);
    canvas.addEventListener('pointercancel', release, options);
    canvas.addEventListener('wheel', (event) => void (pointers.size || aim(event, false)), options);
  }

  #aim(distance: number): void {
    const { camera } = this.#visit.stage;
    const ahead = camera.getWorldDirection(this.#orbit.target);
    if (Math.hypot(ahead.x, ahead.z) < LEAST_TILT_RAD) {
      const top = UP.clone().applyQuaternion(camera.quaternion);
      ahead.addScaledVector(top, -ahead.y * LEAST_TILT_RAD);
    }
    ahead.multiplyScalar(distance).add(camera.position);
  }

  #depthAt({ x, y }: Vector2): number {
    const { stage } = this.#visit;
    const point = stage.pick(x, y)?.position ?? this.#bounds().getCenter(new Vector3());
    return Math.max(point.distanceTo(stage.camera.position), this.#sceneSize() * MIN_DEPTH_SHARE);
  }

  #bounds(): Box3 {
    const scene = this.#visit.scene.peek();
    return scene ? boundsOf(scene) : new Box3();
  }

  #sceneSize(): number {
    return this.#bounds().getSize(new Vector3()).length() || 1;
  }

  #fitLens(): void {
    const { stage, canvas } = this.#visit;
    const tallness = Math.max(canvas.clientHeight / canvas.clientWidth || 1, 1);
    const half = Math.atan(Math.tan(MathUtils.degToRad(this.#lens / 2)) * tallness);
    stage.camera.fov = Math.max(
      this.#lens,
      Math.min(MathUtils.radToDeg(2 * half), MAX_UPRIGHT_FOV),
    );
    stage.camera.updateProjectionMatrix();
    stage.invalidate();
  }

  #moved(): void {
    const { stage } = this.#visit;
    const { position, quaternion } = stage.camera;
    stage.camera.updateMatrixWorld();
    this.viewpoint.value = {
      position: position.clone(),
      forward: new Vector3(0, 0, -1).applyQuaternion(quaternion),
      up: UP.clone().applyQuaternion(quaternion),
      lens: this.#lens,
    };
    stage.invalidate();
  }
}
