// The tab for the scene's nodes, which artists call objects.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { Euler, MathUtils, Quaternion, Vector3 } from 'three';
import type { SceneNode } from '../../../src/generated/remora/v1/scene_pb.js';
import type { Vec3 } from '../../../src/types.js';
import { copySelected, removeSelected } from '../../model/actions.js';
import { toHex, WHITE } from '../../model/color.js';
import type { Change } from '../../model/editor.js';
import { materialName, materialsOf, nodeName, rotationOf } from '../../model/things.js';
import { vectorOf } from '../../stage/maths.js';
import { usePage, useVisit } from '../context.js';
import { Field, Switch, VectorField } from '../fields.js';
import { IconButton } from '../icons.js';
import { List, type Row } from '../list.js';
import { Section } from '../section.js';

/** About z, then x, then y: so a thing that stands upright turns all the way round in y. */
const EULER_ORDER = 'YXZ';

function toDegrees(node: SceneNode): Vec3 {
  const angles = new Euler().setFromQuaternion(rotationOf(node), EULER_ORDER);
  return new Vector3().setFromEuler(angles).multiplyScalar(MathUtils.RAD2DEG);
}

function fromDegrees(degrees: Vec3) {
  const angles = new Euler().setFromVector3(
    vectorOf(degrees).multiplyScalar(MathUtils.DEG2RAD),
    EULER_ORDER,
  );
  const [x, y, z, w] = new Quaternion().setFromEuler(angles);
  return { x, y, z, w };
}

/** In the order of the tree, where the server's order only has parents before their children. */
function rowsOf(nodes: readonly SceneNode[]): Row[] {
  const children = new Map<number, SceneNode[]>([[0, []]]);
  for (const node of nodes) children.set(node.id, []).get(node.parent)?.push(node);
  const below = (id: number, depth: number) =>
    (children.get(id) ?? []).map((node) => ({ node, depth })).reverse();
  const rows: Row[] = [];
  const stack = below(0, 0);
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { node, depth } = next;
    const icon = node.mesh === undefined ? 'group' : 'object';
    rows.push({
      id: node.id,
      name: nodeName(node),
      icon,
      depth,
      note: node.visible ? undefined : 'hidden',
    });
    for (const child of below(node.id, depth + 1)) stack.push(child);
  }
  return rows;
}

function NodeFields({ node }: { node: SceneNode }) {
  const { visit, navigation } = usePage().controls;
  const { values } = node;
  const set = (changes: Change<'setNode'>['values'], label: string) =>
    visit.editor.set(`${nodeName(node)}: ${label}`, {
      case: 'setNode',
      value: { node: { id: node.id }, values: changes },
    });
  const materials = visit.scene.value ? materialsOf(visit.scene.value, node) : [];
  const actions = (
    <>
      <IconButton
        icon="frame"
        label="Go to this object"
        hint="F"
        onClick={() => navigation.frameSelected()}
      />
      <IconButton icon="copy" label="Copy this object" onClick={() => copySelected(visit)} />
      <IconButton
        icon="remove"
        label="Remove this object"
        hint="Delete"
        onClick={() => removeSelected(visit)}
      />
    </>
  );
  return (
    <Section title={nodeName(node)} actions={actions}>
      <VectorField
        label="Position"
        value={vectorOf(values?.translationM)}
        onChange={(translationM, label) => set({ translationM }, label)}
      />
      <VectorField
        label="Rotation"
        value={toDegrees(node)}
        onChange={(degrees, label) => set({ rotation: fromDegrees(degrees) }, label)}
      />
      <VectorField
        label="Scale"
        value={vectorOf(values?.scale)}
        onChange={(scale, label) => set({ scale }, label)}
      />
      <Switch
        label="Hidden"
        value={!!values?.hidden}
        onChange={(hidden, label) => set({ hidden }, label)}
      />
      <Switch
        label="No shadow"
        hint="Light passes through it"
        value={!!values?.noShadow}
        onChange={(noShadow, label) => set({ noShadow }, label)}
      />
      {materials.length > 0 && (
        <Field label="Material">
          <div class="row wrap">
            {materials.map((material) => (
              <button
                key={material.id}
                type="button"
                onClick={() => visit.select('materials', material.id)}
              >
                <i class="swatch" style={{ background: toHex(material.baseColor ?? WHITE) }} />
                <bdi>{materialName(material)}</bdi>
              </button>
            ))}
          </div>
        </Field>
      )}
    </Section>
  );
}

export function ObjectsTab(): JSX.Element {
  const visit = useVisit();
  const node = visit.node.value;
  const nodes = visit.scene.value?.nodes;
  const rows = useMemo(() => rowsOf(nodes ?? []), [nodes]);
  return (
    <>
      <List
        label="Objects"
        rows={rows}
        selected={node?.id}
        onSelect={(id) => visit.select('objects', id)}
      />
      {node ? (
        <NodeFields key={node.id} node={node} />
      ) : (
        <p class="hint">Choose an object here, or in the picture.</p>
      )}
    </>
  );
}
