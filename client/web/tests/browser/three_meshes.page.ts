// Many ways to draw one white wall, which faces +z at z = 0 and fills the picture.
import * as THREE from 'three';

export interface Wall {
  mesh: THREE.Mesh;
  /** The normal that it is shaded with, if not +z. */
  normal?: THREE.Vector3;
  air?: boolean;
  /** It is a mirror of this roughness. */
  roughness?: number;
}

const SIDE = 4;
const TILTED = new THREE.Vector3(0.6, 0, 0.8);

const plane = () => new THREE.PlaneGeometry(SIDE, SIDE);
const matte = (values?: THREE.MeshLambertMaterialParameters) =>
  new THREE.MeshLambertMaterial(values);
const of = (material: THREE.Material): Wall => ({ mesh: new THREE.Mesh(plane(), material) });

function fill(geometry: THREE.BufferGeometry, name: string, value: number[]) {
  const values = Array.from({ length: geometry.attributes.position.count }, () => value).flat();
  return geometry.setAttribute(name, new THREE.Float32BufferAttribute(values, value.length));
}

/** A plane that lies on its back somewhere else, and the matrix that stands it up. */
function lying(): [THREE.BufferGeometry, THREE.Matrix4] {
  const down = new THREE.Matrix4().makeRotationX(-Math.PI / 2).setPosition(7, 8, 9);
  return [plane().applyMatrix4(down), down.invert()];
}

export const MATERIALS: Record<string, () => Wall> = {
  standard: () => of(new THREE.MeshStandardMaterial({ roughness: 0.5 })),
  metal: () => of(new THREE.MeshStandardMaterial({ roughness: 0.5, metalness: 1 })),
  'clear coat': () => of(new THREE.MeshPhysicalMaterial({ clearcoat: 1 })),
  Lambert: () => of(matte()),
  Phong: () => of(new THREE.MeshPhongMaterial()),
  toon: () => of(new THREE.MeshToonMaterial()),
};

export const MESHES: Record<string, () => Wall> = {
  smooth: () => ({
    mesh: new THREE.Mesh(fill(plane(), 'normal', TILTED.toArray()), matte()),
    normal: TILTED,
  }),
  'flat-shaded': () => ({
    mesh: new THREE.Mesh(fill(plane(), 'normal', TILTED.toArray()), matte({ flatShading: true })),
  }),
  'seen from behind': () => ({
    mesh: new THREE.Mesh(plane().rotateY(Math.PI), matte({ side: THREE.DoubleSide })),
  }),
  mirrored: () => {
    const wall = of(matte());
    wall.mesh.scale.x = -1;
    return wall;
  },
  instanced: () => {
    const [geometry, up] = lying();
    const mesh = new THREE.InstancedMesh(geometry, matte(), 1);
    mesh.setMatrixAt(0, up);
    return { mesh };
  },
  skinned: () => {
    const [geometry, up] = lying();
    geometry.setAttribute('skinIndex', new THREE.Uint16BufferAttribute(new Uint16Array(16), 4));
    const mesh = new THREE.SkinnedMesh(fill(geometry, 'skinWeight', [1, 0, 0, 0]), matte());
    const bone = new THREE.Bone();
    mesh.add(bone).bind(new THREE.Skeleton([bone]));
    bone.applyMatrix4(up);
    mesh.frustumCulled = false;
    return { mesh };
  },
  'normal-mapped': () => {
    const texel = Uint8Array.of(60, 128, 230, 255);
    const normalMap = new THREE.DataTexture(texel);
    normalMap.needsUpdate = true;
    const normal = new THREE.Vector3().fromArray(texel).divideScalar(127.5).subScalar(1);
    return { ...of(matte({ normalMap })), normal: normal.normalize() };
  },
  'in the air': () => ({ ...of(matte()), air: true }),
  glossy: () => ({
    ...of(new THREE.MeshStandardMaterial({ roughness: 0.3, metalness: 1 })),
    roughness: 0.3,
  }),
};
