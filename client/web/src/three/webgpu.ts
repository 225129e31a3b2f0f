// Remora's light for the materials of three.js's WebGPURenderer, on either of its back ends.
import {
  bentNormalView,
  cameraPosition,
  cameraWorldMatrix,
  clearcoatNormalView,
  clearcoatRoughness,
  code,
  faceForward,
  glslFn,
  If,
  int,
  mix,
  normalView,
  positionView,
  positionViewDirection,
  reflect,
  renderGroup,
  roughness,
  texture,
  textureSize,
  uniform,
  vec3,
  vec4,
  wgslFn,
} from 'three/tsl';
import {
  ExternalTexture,
  NearestFilter,
  RGBAIntegerFormat,
  UnsignedIntType,
  Vector3,
  type LightingModel,
  type Material,
  type Node,
  type NodeBuilder,
  type NodeMaterial,
  type PhysicalLightingModel,
  type WebGPURenderer,
} from 'three/webgpu';
import type { Client } from '../client.js';
import { GLSL_FUNCTIONS } from '../mirror/glsl.js';
import type { Mirror } from '../mirror/mirror.js';
import { WebGL2Mirror } from '../mirror/webgl2.js';
import { REMORA_WGSL, WebGPUMirror } from '../mirror/webgpu.js';
import { RemoraError, type Vec3 } from '../types.js';
import { Lighting } from './lighting.js';

export type { MeterSpot, Reading } from '../mirror/meter.js';
export type { AddOptions } from './lighting.js';

type Vec3Node = Node<'vec3'>;
type Rows = WebGLTexture | GPUTexture;

// A node's function can't return a struct, so a light is its irradiance and whether it was found.
// The texture's width only makes three.js bind the texture, which the look-ups read by its name.
function wgslCalls() {
  const includes = [code(REMORA_WGSL)];
  const head = 'width: f32, at: vec3f, surface: vec3f, towards: vec3f';
  const sample = `fn RemoraLightNode(${head}) -> vec4f {
    let light = RemoraSample(at, surface, towards);
    return vec4f(light.irradiance, f32(light.found));
  }`;
  const gloss = `fn RemoraGlossNode(${head}, rough: f32, lux: vec3f) -> vec3f {
    return RemoraReflectLit(at, surface, towards, rough, RemoraLight(lux, 0, 0, true));
  }`;
  return { sample: wgslFn(sample, includes), gloss: wgslFn(gloss, includes) };
}

function glslCalls() {
  const includes = [code(GLSL_FUNCTIONS)];
  const head = 'float width, vec3 at, vec3 surface, vec3 towards';
  const sample = `vec4 RemoraLightNode(${head}) {
    RemoraLight light = RemoraSample(at, surface, towards);
    return vec4(light.irradiance, light.found);
  }`;
  const gloss = `vec3 RemoraGlossNode(${head}, float rough, vec3 lux) {
    return RemoraReflectLit(at, surface, towards, rough, RemoraLight(lux, 0.0, 0.0, true));
  }`;
  return { sample: glslFn(sample, includes), gloss: glslFn(gloss, includes) };
}

function toWorld(vector: Vec3Node): Vec3Node {
  return cameraWorldMatrix.mul(vec4(vector, 0)).xyz;
}

/** The triangle's own, on the side that is seen, however the mesh is posed, mirrored or shaded. */
function geometricNormal(): Vec3Node {
  const face = positionView.dFdx().normalize().cross(positionView.dFdy().normalize()).toVar();
  const normal = face.dot(face).greaterThan(0).select(face.normalize(), positionViewDirection);
  return toWorld(faceForward(normal, positionViewDirection.negate(), normal)).normalize();
}

/** A rough lobe leans from the mirror's direction to the normal (Lagarde and de Rousiers 2014). */
function lobeAxis(normal: Vec3Node, rough: Node<'float'>): Vec3Node {
  const alpha = rough.mul(rough);
  const share = alpha.oneMinus().mul(alpha.oneMinus().sqrt().add(alpha));
  return toWorld(mix(normal, reflect(positionViewDirection.negate(), normal), share)).normalize();
}

function mirrorOn(client: Client, renderer: WebGPURenderer): Mirror<Rows> {
  const { device, gl } = renderer.backend as { device?: GPUDevice; gl?: WebGL2RenderingContext };
  if (device) return new WebGPUMirror(client, device);
  if (gl) return new WebGL2Mirror(client, gl);
  throw new RemoraError('failed-precondition', 'await renderer.init() before adding Remora');
}

/**
 * It takes node materials and classic ones. This renderer does not outlive its device or context.
 * After a loss, dispose of this lighting, and give the new renderer a new one with the same client.
 */
export class RemoraLighting extends Lighting<Rows> {
  readonly #rows = new ExternalTexture(this.mirror.texture);
  readonly #rowsNode;
  readonly #origin = uniform(new Vector3()).setGroup(renderGroup);
  readonly #intensity = uniform(1).setGroup(renderGroup);
  readonly #calls = this.mirror instanceof WebGPUMirror ? wgslCalls() : glslCalls();

  /** The renderer's `init` must have finished. */
  constructor(client: Client, renderer: WebGPURenderer) {
    super(client, mirrorOn(client, renderer));
    this.#rows.format = RGBAIntegerFormat;
    this.#rows.type = UnsignedIntType;
    this.#rows.minFilter = this.#rows.magFilter = NearestFilter;
    this.#rows.generateMipmaps = false;
    this.#rowsNode = texture(this.#rows).setName('remoraRows');
  }

  // The renderer copies a classic material's properties to a node material, and keys its shaders by
  // them. So both kinds can be given a method, and a string that tells their shaders apart.
  protected patch(material: Material, air: boolean): () => void {
    const patched = material as Partial<NodeMaterial> & { remora?: string };
    const own = Object.hasOwn(patched, 'setupLightingModel') && patched.setupLightingModel;
    const replaceAmbient = this.#replaceAmbient.bind(this);

    patched.remora = this.#rows.uuid + air;
    patched.setupLightingModel = function (this: NodeMaterial, ...given) {
      const inherited = Object.getPrototypeOf(this) as NodeMaterial;
      const model = own ? own.apply(this, given) : inherited.setupLightingModel.apply(this, given);
      const indirect = model.indirect.bind(model);
      return Object.assign(model, {
        isRequired: () => true,
        indirect(builder: NodeBuilder) {
          replaceAmbient(builder, model, air);
          indirect(builder);
        },
      });
    };
    return () => {
      delete patched.remora;
      if (own) patched.setupLightingModel = own;
      else delete patched.setupLightingModel;
    };
  }

  protected setUniforms(origin: Vec3): void {
    this.#origin.value.copy(origin);
    this.#intensity.value = this.intensity;
  }

  #replaceAmbient(builder: NodeBuilder, model: LightingModel, air: boolean): void {
    const ambient = builder.context as { irradiance: Vec3Node; radiance: Vec3Node };
    const { sample, gloss } = this.#calls;
    const at = toWorld(positionView).add(cameraPosition.sub(this.#origin)).toVar();
    const surface = (air ? vec3(0) : geometricNormal()).toVar();
    const place = [
      (textureSize(this.#rowsNode, int(0)) as unknown as Node<'uvec2'>).x,
      at,
      surface,
    ];
    const light = vec4(sample(...place, toWorld(normalView).normalize()) as Node<'vec4'>).toVar();

    // A normal may take derivatives, so each is found before the branch.
    const lobes: [radiance: Vec3Node, axis: Vec3Node, rough: Node<'float'>][] = [];
    if ('clearcoatRadiance' in model) {
      const { anisotropy, clearcoatRadiance } = model as PhysicalLightingModel;
      const normal = anisotropy ? (bentNormalView as Vec3Node) : normalView;
      lobes.push([ambient.radiance, lobeAxis(normal, roughness).toVar(), roughness]);
      if (clearcoatRadiance) {
        const axis = lobeAxis(clearcoatNormalView, clearcoatRoughness).toVar();
        lobes.push([clearcoatRadiance as Vec3Node, axis, clearcoatRoughness]);
      }
    }
    If(light.w.greaterThan(0), () => {
      ambient.irradiance.assign(light.xyz.mul(this.#intensity));
      for (const [radiance, axis, rough] of lobes) {
        const nits = this.mirror.reflections
          ? (gloss(...place, axis, rough, light.xyz) as Vec3Node)
          : light.xyz.div(Math.PI);
        radiance.assign(nits.mul(this.#intensity));
      }
    });
  }
}
