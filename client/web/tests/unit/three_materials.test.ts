// What adding and removing does to a material's shader. The context is lost, so no GPU is needed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Mesh, MeshStandardMaterial, ShaderLib, type Material, type WebGLRenderer } from 'three';
import type { Client } from '../../src/client.js';
import { RemoraLighting } from '../../src/three/webgl.js';

const gl = { isContextLost: () => true, canvas: new EventTarget() };
const renderer = { getContext: () => gl } as unknown as WebGLRenderer;
const lighting = new RemoraLighting({} as Client, renderer);

/** The lines that Remora and the test's own hooks have put into the shader. */
function marksOf(material: Material): string[] {
  const shader = { fragmentShader: ShaderLib.standard.fragmentShader, uniforms: {} };
  material.onBeforeCompile(shader as Parameters<Material['onBeforeCompile']>[0], renderer);
  return shader.fragmentShader.match(/(?<=#define REMORA_)IN_AIR \w+|OWN_HOOK/g) ?? [];
}

test('a character stays in the air when its scene is added again', () => {
  const [wall, character] = [0, 1].map(() => new Mesh(undefined, new MeshStandardMaterial()));
  lighting.add(character, { air: true });
  lighting.add(wall.add(character));
  assert.deepEqual(marksOf(wall.material), ['IN_AIR false']);
  assert.deepEqual(marksOf(character.material), ['IN_AIR true']);
  lighting.add(character, { air: false });
  assert.deepEqual(marksOf(character.material), ['IN_AIR false']);
});

for (const callsOld of [false, true]) {
  test(`a later hook that ${callsOld ? 'calls' : 'replaces'} Remora's is kept`, () => {
    const material = new MeshStandardMaterial();
    lighting.add(material);
    const old = material.onBeforeCompile.bind(material);
    material.onBeforeCompile = (shader, renderer) => {
      if (callsOld) old(shader, renderer);
      shader.fragmentShader += 'OWN_HOOK';
    };
    lighting.add(material);
    assert.deepEqual(marksOf(material), ['IN_AIR false', 'OWN_HOOK']);
    const litKey = material.customProgramCacheKey();
    lighting.remove(material);
    assert.deepEqual(marksOf(material), ['OWN_HOOK']);
    assert.notEqual(material.customProgramCacheKey(), litKey);
  });
}
