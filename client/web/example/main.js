// Lights a ball, and a model if there is one. The page's address says from where:
//
//   ?server=http://localhost:7402&model=hall.glb   a server, which must allow this page's origin
//   ?file=hall.remora&model=hall.glb               a baked file
/* global addEventListener, document, innerHeight, innerWidth, location, setTimeout, URLSearchParams */
import { Client } from 'remora-gi';
import { RemoraLighting } from 'remora-gi/three';
import * as THREE from 'three';
import { OrbitControls } from 'three/addons/controls/OrbitControls.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';

const { server, file, model } = Object.fromEntries(new URLSearchParams(location.search));
const status = document.getElementById('status');
addEventListener('error', ({ message }) => (status.textContent = message));

const renderer = new THREE.WebGLRenderer({ antialias: true });
renderer.toneMapping = THREE.AgXToneMapping;
renderer.shadowMap.enabled = true;
document.body.append(renderer.domElement);

const scene = new THREE.Scene();
const camera = new THREE.PerspectiveCamera(60, 1, 0.05, 500);
const controls = new OrbitControls(camera, renderer.domElement);
camera.position.set(0, 1.2, 1.2);
controls.target.set(0, 1, 0);

const client = new Client({ server, file, reflections: true });
const lighting = new RemoraLighting(client, renderer);

// The source's scene does not contain the ball, so it takes the light of the air around it.
const ball = new THREE.Mesh(
  new THREE.SphereGeometry(0.25),
  new THREE.MeshStandardMaterial({ roughness: 0.3 }),
);
ball.position.copy(controls.target);
lighting.add(ball, { air: true });
scene.add(ball);

if (model) {
  const gltf = await new GLTFLoader().loadAsync(model);
  gltf.scene.traverse((object) => (object.castShadow = object.receiveShadow = true));
  lighting.add(gltf.scene);
  scene.add(gltf.scene);
}

// Light is in physical units, so the exposure follows a meter at the ball.
async function meter() {
  const { error, settled, cells } = client.state;
  const isFinal = settled && lighting.upToDate;
  // It rejects while the context is lost.
  const [reading] = await lighting.measure([{ position: ball.position }]).catch(() => []);
  if (reading?.irradiance.g > 0) renderer.toneMappingExposure = 2 / reading.irradiance.g;
  status.textContent = error?.message ?? `${isFinal ? 'Settled' : 'Settling'}: ${cells} cells`;
  setTimeout(meter, 250);
}
meter();

function resize() {
  renderer.setSize(innerWidth, innerHeight);
  camera.aspect = innerWidth / innerHeight;
  camera.updateProjectionMatrix();
}
addEventListener('resize', resize);
resize();

renderer.setAnimationLoop(() => {
  controls.update();
  lighting.update(camera);
  renderer.render(scene, camera);
});
