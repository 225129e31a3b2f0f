// The handles that move, turn and scale the selected light or node, and its outline.
import { computed } from '@preact/signals';
import {
  Box3,
  Box3Helper,
  BufferGeometry,
  LineBasicMaterial,
  LineSegments,
  MathUtils,
  Object3D,
  Quaternion,
  Vector3,
} from 'three';
import { TransformControls } from 'three/addons/controls/TransformControls.js';
import { LightKind } from '../../src/generated/remora/v1/edit_pb.js';
import type { SceneLight, SceneNode } from '../../src/generated/remora/v1/scene_pb.js';
import { facing, isSun, lightName, nodeName, rotationOf, toPlain } from '../model/things.js';
import type { Tool, Visit } from '../model/visit.js';
import { transformAt, vectorOf } from '../stage/maths.js';
import { outlineOf } from './outlines.js';

export const TOOL_NAMES = { translate: 'Move', rotate: 'Turn', scale: 'Scale' };

const OUTLINE_COLOR = '#ffc46b';
/** The handles keep the size that three.js gives them in a picture this high. Less is fiddly. */
const FULL_SIZE_HEIGHT_PX = 580;
/** A beam's length, as a share of its distance. Longer leaves the picture. */
const BEAM_SHARE = 0.3;
/** A sun has no place, so its handles float this far ahead, in metres. */
const SUN_DISTANCE_M = 3;
/** The steps while Ctrl is down. */
const SNAP = { metres: 0.1, radians: MathUtils.degToRad(15), scale: 0.1 };

export class Gizmo {
  /** Those that mean something for what is selected. */
  readonly tools = computed((): Tool[] => {
    const { canEdit, metering, node, light } = this.#visit;
    if (!canEdit.value || metering.value) return [];
    if (node.value) return ['translate', 'rotate', 'scale'];
    if (!light.value) return [];
    if (isSun(light.value)) return ['rotate'];
    return light.value.values?.kind === LightKind.POINT ? ['translate'] : ['translate', 'rotate'];
  });
  readonly tool = computed(() => {
    const tools = this.tools.value;
    return tools.find((tool) => tool === this.#visit.tool.value) ?? tools.at(0);
  });

  readonly controls: TransformControls;
  readonly #visit: Visit;
  /** What the handles hold: a stand-in for the selected thing, within one for its parent. */
  readonly #handle = new Object3D();
  readonly #parent = new Object3D();
  /** Where the handles are, in the node's own space. */
  #pivot = new Vector3();
  /** The handle's rotation when the drag began. */
  readonly #start = new Quaternion();
  readonly #box = new Box3Helper(new Box3(), OUTLINE_COLOR);
  readonly #outline = new LineSegments(
    new BufferGeometry(),
    new LineBasicMaterial({ color: OUTLINE_COLOR }),
  );

  constructor(visit: Visit) {
    const { stage, canvas, ended } = visit;
    this.#visit = visit;
    this.controls = new TransformControls(stage.camera, canvas);
    this.controls.showE = this.controls.showXYZE = false;
    this.controls.setColors('#f2555a', '#5fd068', '#4c9aff', '#ffffff');
    this.#parent.matrixAutoUpdate = false;
    this.#parent.add(this.#handle.add(this.#outline));
    stage.overlay.add(this.#parent, this.#box, this.controls.getHelper());

    this.controls.addEventListener('axis-changed', () => stage.invalidate());
    this.controls.addEventListener('mouseDown', () => this.#start.copy(this.#handle.quaternion));
    this.controls.addEventListener('objectChange', () => {
      this.#mirrorTurn();
      this.#send();
    });
    canvas.addEventListener('pointercancel', () => this.controls.pointerUp(null));
    canvas.addEventListener('pointermove', (event) => this.#snap(event.ctrlKey || event.metaKey));
    stage.addEventListener('frame', () => this.#place());
    // On a slow GPU, a press can come before the frame that would have put the handles in place.
    canvas.addEventListener('pointerdown', () => this.#place(), { capture: true });
    ended.addEventListener('abort', () => this.controls.dispose());

    const nodeId = computed(() => (visit.loaded.value === 1 ? visit.node.value?.id : undefined));
    visit.watch(() => void (this.#pivot = this.#pivotOf(nodeId.value)));
    visit.watch(() => {
      const tool = this.tool.value;
      // Another tool would misread a drag that is under way.
      if (tool !== this.controls.mode) this.controls.pointerUp(null);
      if (tool) this.controls.attach(this.#handle).setMode(tool);
      else this.controls.detach();
      this.#box.visible = !!visit.node.value;
      this.#outline.visible = !!visit.light.value;
      stage.invalidate();
    });
  }

  #snap(on: boolean): void {
    this.controls.translationSnap = on ? SNAP.metres : null;
    this.controls.rotationSnap = on ? SNAP.radians : null;
    this.controls.scaleSnap = on ? SNAP.scale : null;
  }

  /** A node's origin, or its middle if the origin lies outside it, as in many exports. */
  #pivotOf(id: number | undefined): Vector3 {
    const node = this.#visit.node.peek();
    if (!node || node.id !== id) return new Vector3();
    const toWorld = transformAt(node.toWorld);
    const box = this.#visit.stage.boxOf(id);
    const outside = box.distanceToPoint(new Vector3().setFromMatrixPosition(toWorld));
    if (box.isEmpty() || outside <= box.getSize(new Vector3()).length() / 100) return new Vector3();
    return box.getCenter(new Vector3()).applyMatrix4(toWorld.invert());
  }

  /** From the node's origin to the pivot, in its parent's space. */
  #pivotOffset(): Vector3 {
    return this.#pivot
      .clone()
      .multiply(this.#handle.scale)
      .applyQuaternion(this.#handle.quaternion);
  }

  #place(): void {
    const node = this.#visit.node.peek();
    const light = this.#visit.light.peek();
    this.controls.size = FULL_SIZE_HEIGHT_PX / Math.max(this.#visit.canvas.clientHeight, 1);
    if (node) this.#box.box.copy(this.#visit.stage.boxOf(node.id));
    if (this.controls.dragging) return;
    if (node) this.#placeAtNode(node);
    if (light) this.#placeAtLight(light);
    this.#visit.stage.overlay.updateMatrixWorld(true);
  }

  #placeAtNode(node: SceneNode): void {
    const parent = this.#visit.scene.peek()?.nodes.find(({ id }) => id === node.parent);
    this.#parent.matrix.copy(transformAt(parent?.toWorld ?? []));
    this.#handle.quaternion.copy(rotationOf(node));
    this.#handle.scale.copy(vectorOf(node.values?.scale));
    this.#handle.position.copy(vectorOf(node.values?.translationM)).add(this.#pivotOffset());
  }

  #placeAtLight(light: SceneLight): void {
    const { values } = light;
    if (!values) return;
    const { camera } = this.#visit.stage;
    const { position, quaternion, scale } = this.#handle;
    this.#parent.matrix.identity();
    scale.setScalar(1);
    quaternion.copy(facing(vectorOf(values.direction), vectorOf(values.up)));
    if (isSun(light)) camera.localToWorld(position.set(0, 0, -SUN_DISTANCE_M));
    else position.copy(vectorOf(values.positionM));
    const points = outlineOf(values, position.distanceTo(camera.position) * BEAM_SHARE);
    this.#outline.geometry.dispose();
    this.#outline.geometry = new BufferGeometry().setFromPoints(points);
  }

  /** TransformControls takes a mirrored parent as mirrored in x, and leaves that out of a turn. */
  #mirrorTurn(): void {
    if (this.controls.mode !== 'rotate' || this.#parent.matrix.determinant() >= 0) return;
    const [x, y, z, w] = this.#handle.quaternion.multiply(this.#start.clone().invert());
    this.#handle.quaternion.set(x, -y, -z, w).multiply(this.#start);
  }

  #send(): void {
    const {
      editor,
      node: { value: node },
      light: { value: light },
    } = this.#visit;
    const { position, quaternion, scale } = this.#handle;
    const tool = this.controls.mode;
    if (node) {
      const [x, y, z, w] = quaternion;
      const values = {
        translationM: toPlain(position.clone().sub(this.#pivotOffset())),
        ...(tool === 'rotate' && { rotation: { x, y, z, w } }),
        ...(tool === 'scale' && { scale: toPlain(scale) }),
      };
      const value = { node: { id: node.id }, values };
      editor.set(`${TOOL_NAMES[tool]} ${nodeName(node)}`, { case: 'setNode', value });
    } else if (light) {
      const turned = (y: number, z: number) =>
        toPlain(new Vector3(0, y, z).applyQuaternion(quaternion));
      const values =
        tool === 'rotate'
          ? { direction: turned(0, -1), up: turned(1, 0) }
          : { positionM: toPlain(position) };
      const value = { light: { id: light.id }, values };
      editor.set(`${TOOL_NAMES[tool]} ${lightName(light)}`, { case: 'setLight', value });
    }
  }
}
