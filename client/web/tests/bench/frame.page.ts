// Walks a camera, and times all that the library does on this thread.
import * as THREE from 'three';
import { WebGPURenderer } from 'three/webgpu';
import { Client, type ClientOptions } from '../../src/index.js';
import * as classic from '../../src/three/webgl.js';
import * as nodes from '../../src/three/webgpu.js';

export type Api = 'WebGL 2' | 'WebGPU';

export interface Walk {
  from: [number, number, number];
  /** Along x, and back again after `lengthM`. */
  speed: number;
  lengthM: number;
  seconds: number;
}

let spentMs = 0;

/** Chromium deserialises a message when its handler first reads it, so that is timed too. */
function timed<Args extends unknown[]>(work: (...args: Args) => unknown) {
  return (...args: Args) => {
    const startMs = performance.now();
    work(...args);
    // After the promises that it has resolved.
    queueMicrotask(() => (spentMs += performance.now() - startMs));
  };
}

// Only the library has ports, workers and timers on this page.
for (const { prototype } of [MessagePort, Worker]) {
  const listen = EventTarget.prototype.addEventListener;
  const { set } = Object.getOwnPropertyDescriptor(prototype, 'onmessage') ?? {};
  Object.defineProperty(prototype, 'onmessage', {
    set(handler) {
      set?.call(this, handler && timed(handler));
    },
  });
  prototype.addEventListener = function (type: string, handler: unknown) {
    listen.call(this, type, timed(handler as EventListener));
  };
}
const startTimer = setTimeout;
Object.assign(globalThis, {
  setTimeout: (work: () => void, ms: number) => startTimer(timed(work), ms),
});

async function start(api: Api, client: Client) {
  if (api === 'WebGL 2') {
    const renderer = new THREE.WebGLRenderer();
    return { renderer, lighting: new classic.RemoraLighting(client, renderer) };
  }
  const renderer = await new WebGPURenderer().init();
  if (!('isWebGPUBackend' in renderer.backend)) throw new Error('this browser has no WebGPU');
  return { renderer, lighting: new nodes.RemoraLighting(client, renderer) };
}

/** The milliseconds of each frame: on the walk, and then at rest with the client closed. */
export async function walk(api: Api, options: ClientOptions, path: Walk) {
  if (!crossOriginIsolated) throw new Error('the page is not isolated, so its clock is coarse');
  const client = new Client(options);
  const { renderer, lighting } = await start(api, client);
  const camera = new THREE.PerspectiveCamera();
  camera.position.fromArray(path.from);

  // A small picture that reads the light, so that a wait for the GPU would show.
  const floor = new THREE.PlaneGeometry(100, 100).rotateX(-Math.PI / 2);
  floor.translate(0, camera.position.y - 1, 0);
  const scene = new THREE.Scene().add(new THREE.Mesh(floor, new THREE.MeshLambertMaterial()));
  const target = new THREE.WebGLRenderTarget(16, 16);
  lighting.add(scene);
  renderer.setRenderTarget(target);
  lighting.update(camera);
  renderer.render(scene, camera);
  // Shaders compile before the clock starts.
  await lighting.measure([{ position: camera.position }]);

  const frames = async (speed: number, seconds: number) => {
    const times = [];
    const startMs = await new Promise(requestAnimationFrame);
    spentMs = 0;
    for (
      let s = 0;
      s < seconds;
      s = ((await new Promise(requestAnimationFrame)) - startMs) / 1000
    ) {
      camera.position.x = path.from[0] + THREE.MathUtils.pingpong(speed * s, path.lengthM);
      camera.rotation.y = -Math.PI / 2 + 0.5 * Math.sin(speed * s);
      const beforeMs = performance.now();
      lighting.update(camera);
      times.push(spentMs + performance.now() - beforeMs);
      spentMs = 0;
      renderer.render(scene, camera);
    }
    return times;
  };
  const walking = await frames(path.speed, path.seconds);
  const { cells, probes, error } = client.state;
  if (error) throw error;
  const { uploadedBytes } = lighting.stats;
  client.close();
  return { walking, idle: await frames(0, path.seconds / 4), cells, probes, uploadedBytes };
}
