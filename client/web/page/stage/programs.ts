// The page's GPU programs. Materials, lights, shadows and the tone map are the native preview's own
// shader files, so that the two draw alike.
import {
  GLSL3,
  NoBlending,
  RawShaderMaterial,
  type IUniform,
  type ShaderMaterialParameters,
  type UniformsGroup,
} from 'three';
import ggx from '../../../../shaders/ggx.glsl' with { type: 'text' };
import brdf from '../../../preview/shaders/brdf.glsl' with { type: 'text' };
import direct from '../../../preview/shaders/direct.glsl' with { type: 'text' };
import frame from '../../../preview/shaders/frame.glsl' with { type: 'text' };
import glass from '../../../preview/shaders/glass.frag' with { type: 'text' };
import lighting from '../../../preview/shaders/lighting.glsl' with { type: 'text' };
import material from '../../../preview/shaders/material.glsl' with { type: 'text' };
import holes from '../../../preview/shaders/shadow.frag' with { type: 'text' };
import shadows from '../../../preview/shaders/shadows.glsl' with { type: 'text' };
import tint from '../../../preview/shaders/tint.frag' with { type: 'text' };
import toneMap from '../../../preview/shaders/tone_map.glsl' with { type: 'text' };
import { REMORA_GLSL } from '../../src/three/webgl.js';
import { MAX_LIGHTS, MAX_TILES } from './lights.js';
import bindings from './shaders/bindings.glsl' with { type: 'text' };
import lights from './shaders/lights.glsl' with { type: 'text' };
import mesh from './shaders/mesh.vert' with { type: 'text' };
import present from './shaders/present.frag' with { type: 'text' };
import resolve from './shaders/resolve.frag' with { type: 'text' };
import screen from './shaders/screen.vert' with { type: 'text' };
import shade from './shaders/shade.frag' with { type: 'text' };
import sky from './shaders/sky.glsl' with { type: 'text' };
import surface from './shaders/surface.frag' with { type: 'text' };

/** What all programs share. */
export interface Bindings {
  uniforms: Record<string, IUniform>;
  blocks: UniformsGroup[];
}

const PRELUDE = `
${['float', 'int', 'sampler2D', 'usampler2D', 'sampler2DShadow']
  .map((type) => `precision highp ${type};`)
  .join('\n')}
#define REMORA_FN
#define REMORA_CONST const
#define MAX_LIGHTS ${MAX_LIGHTS}
#define MAX_TILES ${MAX_TILES}`;

/** Joins files, and takes out what only Vulkan has: WebGL binds by name, and includes nothing. */
function joined(...files: string[]): string {
  return [PRELUDE, ...files]
    .join('\n')
    .replace(/\/\/.*|^#(version|include).*/gm, '')
    .replace(/^layout\(set .*?\) (uniform )(?:\w+ { (.*); })?/gm, '$1$2')
    .replace(/^layout\(location = \d\) (?=(flat )?in )/gm, '');
}

/** A file whose `main` another one calls by this name. */
function withMainAs(name: string, file: string): string {
  return file.replace('void main()', `void ${name}()`);
}

/** Glass is drawn over the lit picture, which has no depth buffer. */
function inFrontOfSurfaces(file: string): string {
  return `${withMainAs('Blend', file)}
    void main() {
      Blend();
      float depth = DepthAt(ivec2(gl_FragCoord.xy));
      if (depth > 0.0 && dot(position, frame.forward) > depth) discard;
    }`;
}

function castingShadow(file: string): string {
  return `${withMainAs('CutHoles', file)}
    out float out_depth;
    void main() {
      CutHoles();
      out_depth = gl_FragCoord.z;
    }`;
}

const COMMON = [frame, bindings];
const LIGHTING = [REMORA_GLSL, ...COMMON, lights, ggx, brdf, shadows, direct, lighting];

export const FRAGMENT = {
  shadow: joined(castingShadow('void main() {}')),
  shadowWithHoles: joined(frame, material, castingShadow(holes)),
  surface: joined(REMORA_GLSL, ...COMMON, material, surface),
  cutOut: joined('#define CUT_OUT', REMORA_GLSL, ...COMMON, material, surface),
  shade: joined(...LIGHTING, sky, shade),
  tint: joined(...COMMON, material, inFrontOfSurfaces(tint)),
  glass: joined(...LIGHTING, material, inFrontOfSurfaces(glass)),
  resolve: joined(...COMMON, toneMap, resolve),
  present: joined(present),
};

function program(vertexShader: string, options: ShaderMaterialParameters): RawShaderMaterial {
  return new RawShaderMaterial({
    glslVersion: GLSL3,
    blending: NoBlending,
    vertexShader,
    ...options,
  });
}

export function meshProgram(
  fragmentShader: string,
  options: ShaderMaterialParameters,
): RawShaderMaterial {
  const made = program(mesh, { fragmentShader, ...options });
  const absent = { vertex_normal: [0, 0, 0], vertex_color: [1, 1, 1, 1] };
  Object.assign(made.defaultAttributeValues, absent);
  return made;
}

export function screenProgram(
  fragmentShader: string,
  options: ShaderMaterialParameters,
): RawShaderMaterial {
  return program(screen, { fragmentShader, depthTest: false, ...options });
}
