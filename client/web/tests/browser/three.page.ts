// Small pictures of a wall, in cd/m², on each of three.js's renderers.
import * as THREE from 'three';
import { WebGPURenderer } from 'three/webgpu';
import { Client, type ClientOptions, type Rgb } from '../../src/index.js';
import * as classic from '../../src/three/webgl.js';
import * as nodes from '../../src/three/webgpu.js';
import { MATERIALS, MESHES, type Wall } from './three_meshes.page.js';

export type Kind = 'WebGLRenderer' | 'WebGPURenderer' | 'WebGPURenderer on WebGL 2';

const SIZE = 16;
/** An ambient light of π lux, which Remora's light must replace. A white wall has 1 cd/m² in it. */
const scene = new THREE.Scene().add(new THREE.AmbientLight(0xffffff, Math.PI));
const camera = new THREE.PerspectiveCamera(THREE.MathUtils.radToDeg(2 * Math.atan(0.4)));
/** The middle of the wall. */
const middle = new THREE.Vector3();

let kind: Kind;
let client: Client;
let renderer: THREE.WebGLRenderer | WebGPURenderer;
let lighting: classic.RemoraLighting | nodes.RemoraLighting;
let wall: Wall | undefined;

async function startRenderer(): Promise<void> {
  if (kind === 'WebGLRenderer') {
    renderer = new THREE.WebGLRenderer();
    lighting = new classic.RemoraLighting(client, renderer);
  } else {
    renderer = await new WebGPURenderer({ forceWebGL: kind !== 'WebGPURenderer' }).init();
    if ('isWebGPUBackend' in renderer.backend !== (kind === 'WebGPURenderer')) {
      throw new Error('this browser has no WebGPU');
    }
    lighting = new nodes.RemoraLighting(client, renderer);
  }
}

/**
 * Looks at 2 m of the far wall of the room around `x`, with the camera on its side. The wall's
 * corners fall on the pixels' grid, so that the rasteriser's rounding does not shift the picture.
 */
export async function open(as: Kind, options: ClientOptions, x: number): Promise<void> {
  middle.set(x, 2, -2);
  camera.position.set(x + 0.875, 1.25, 0.5);
  camera.rotation.z = Math.PI / 2;
  kind = as;
  client = new Client(options);
  await startRenderer();
}

export async function settle(): Promise<void> {
  lighting.update(camera);
  await client.settled();
  await lighting.flush();
}

export function show(name: string): void {
  wall?.mesh.removeFromParent();
  wall = { ...MATERIALS, ...MESHES }[name]();
  wall.mesh.position.copy(middle);
  lighting.add(scene.add(wall.mesh), { air: wall.air });
}

/** Its lines run upwards. */
async function render(): Promise<Rgb[]> {
  const target = new THREE.WebGLRenderTarget(SIZE, SIZE, { type: THREE.FloatType });
  let pixels: ArrayLike<number>;
  renderer.setRenderTarget(target);
  renderer.render(scene, camera);
  if (renderer instanceof THREE.WebGLRenderer) {
    pixels = new Float32Array(4 * SIZE * SIZE);
    renderer.readRenderTargetPixels(target, 0, 0, SIZE, SIZE, pixels as Float32Array);
  } else {
    pixels = await renderer.readRenderTargetPixelsAsync(target, 0, 0, SIZE, SIZE);
  }
  return Array.from({ length: SIZE * SIZE }, (_, i) => {
    const line = Math.floor(i / SIZE);
    const at = 4 * (SIZE * (kind === 'WebGPURenderer' ? SIZE - 1 - line : line) + (i % SIZE));
    return { r: pixels[at], g: pixels[at + 1], b: pixels[at + 2] };
  });
}

export function draw(intensity = 1): Promise<Rgb[]> {
  lighting.intensity = intensity;
  lighting.update(camera);
  return render();
}

/** With a camera that `update` was not given, as a reflection's or an eye's is. */
export function drawAfterStep(): Promise<Rgb[]> {
  lighting.update(camera);
  camera.position.x -= 0.5;
  return render();
}

/** Before the client has been told of any camera. */
export const drawUnlit = render;

export function drawDisposed(): Promise<Rgb[]> {
  lighting.dispose();
  return render();
}

/** With a material whose own `onBeforeCompile` adds Remora's irradiance once more. */
export function drawWithOwnShader(): Promise<Rgb[]> {
  const material = new THREE.MeshLambertMaterial();
  material.onBeforeCompile = (shader) => {
    const end = '#include <lights_fragment_end>';
    const more = `irradiance += remoraLight.irradiance;\n${end}`;
    shader.fragmentShader = shader.fragmentShader.replace(end, more);
  };
  lighting.add(material);
  if (wall) wall.mesh.material = material;
  return draw();
}

/** What the light meter says that each pixel should have. */
export async function expected(): Promise<Rgb[]> {
  const front = new THREE.Vector3(0, 0, 1);
  const { normal = front, air, roughness } = wall ?? {};
  const caster = new THREE.Raycaster();
  const spots = Array.from({ length: SIZE * SIZE }, (_, i) => {
    const pixel = new THREE.Vector2(i % SIZE, Math.floor(i / SIZE)).addScalar(0.5);
    caster.setFromCamera(pixel.multiplyScalar(2 / SIZE).subScalar(1), camera);
    const position = new THREE.Vector3();
    caster.ray.intersectPlane(new THREE.Plane(front, -middle.z), position);
    const spot = { position, normal: air ? undefined : front, shadingNormal: normal };
    if (roughness === undefined) return spot;
    const alpha = roughness ** 2;
    const lean = (1 - alpha) * (Math.sqrt(1 - alpha) + alpha);
    const direction = front.clone().lerp(caster.ray.direction.clone().reflect(front), lean);
    return { ...spot, reflect: { direction, roughness } };
  });
  return (await lighting.measure(spots)).map(
    ({ irradiance: { r, g, b }, reflection }) =>
      reflection ?? { r: r / Math.PI, g: g / Math.PI, b: b / Math.PI },
  );
}

/** WebGLRenderer carries on by itself. A WebGPURenderer is replaced, as three.js requires. */
export async function loseAndRestore(): Promise<void> {
  const canvas = renderer.domElement;
  const next = (type: string) => new Promise((done) => canvas.addEventListener(type, done));
  if (renderer instanceof THREE.WebGLRenderer) {
    renderer.forceContextLoss();
    await next('webglcontextlost');
    lighting.update(camera);
    await new Promise(requestAnimationFrame);
    renderer.forceContextRestore();
    await next('webglcontextrestored');
    return;
  }
  const { device, gl } = renderer.backend as { device?: GPUDevice; gl?: WebGL2RenderingContext };
  renderer.onDeviceLost = () => undefined;
  device?.destroy();
  gl?.getExtension('WEBGL_lose_context')?.loseContext();
  await (device?.lost ?? next('webglcontextlost'));
  const old = lighting;
  await startRenderer();
  lighting.add(scene, { air: wall?.air });
  old.dispose();
}
