// A scene's materials, as uniforms for a few fixed programs. So no edit compiles a shader.
import {
  ClampToEdgeWrapping,
  CustomBlending,
  DataTexture,
  DoubleSide,
  GreaterEqualDepth,
  MirroredRepeatWrapping,
  NoColorSpace,
  OneFactor,
  OneMinusSrcAlphaFactor,
  RepeatWrapping,
  SRGBColorSpace,
  SrcColorFactor,
  Texture,
  Uniform,
  Vector4,
  ZeroFactor,
  type ColorSpace,
  type Material,
  type RawShaderMaterial,
  type ShaderMaterialParameters,
} from 'three';
import {
  SceneMaterial_AlphaMode as AlphaMode,
  type SceneMaterial,
  type SceneTexture,
} from '../../src/generated/remora/v1/scene_pb.js';
import { keyOf, type AssetStore } from './assets.js';
import { colorOf } from './maths.js';
import { FRAGMENT, meshProgram, type Bindings } from './programs.js';

// More keeps floors sharper towards the horizon, and takes longer.
const ANISOTROPY = 8;

const WRAPS = [RepeatWrapping, ClampToEdgeWrapping, MirroredRepeatWrapping] as const;

// In the order of MaterialData's `uv_rows`.
const MAPS = [
  ['color_map', 'baseColorTexture', SRGBColorSpace],
  ['normal_map', 'normalTexture', NoColorSpace],
  ['emission_map', 'emissionTexture', SRGBColorSpace],
  ['metallic_roughness_map', 'metallicRoughnessTexture', NoColorSpace],
] as const;

export type Pass = 'surface' | 'shadow' | 'glass';

function uvRows(texture: SceneTexture | undefined): number[] {
  const [a = 1, b = 0, c = 0, d = 1, e = 0, f = 0] = texture?.uvTransform ?? [];
  const set = texture?.uvSet ?? 0;
  return [a, c, e, set, b, d, f, set];
}

/** One material of the scene, in each pass. */
export class Paint {
  /** The share of light that it blocks differs from before the last `set`. */
  shadowChanged = false;
  bitmap?: ImageBitmap;
  private shadowKey = '';
  private readonly uniforms: Record<string, Uniform> = { material: new Uniform({}) };
  private readonly programs = new Map<string, RawShaderMaterial>();

  constructor(
    public values: SceneMaterial,
    private readonly bindings: Bindings,
  ) {
    for (const [name] of MAPS) this.uniforms[name] = new Uniform(null);
  }

  get isGlass(): boolean {
    return this.values.alphaMode === AlphaMode.BLEND || this.values.transmission > 0;
  }

  /** Zero unless it is a cut-out. */
  get cutoff(): number {
    return this.values.alphaMode === AlphaMode.MASK ? this.values.alphaCutoff : 0;
  }

  /** `textures` are in the order of MAPS, with `white` for those that it lacks. */
  set(values: SceneMaterial, textures: Texture[], white: Texture): void {
    this.values = values;
    this.bitmap = textures[0] === white ? undefined : (textures[0].image as ImageBitmap);
    MAPS.forEach(([name], i) => (this.uniforms[name].value = textures[i]));
    const glows = !values.emissionTexture || textures[2] !== white;
    const data = {
      base_color: new Vector4(...colorOf(values.baseColor), values.alpha),
      emission_nits: colorOf(glows ? values.emissionNits : undefined),
      normal_scale: textures[1] === white ? 0 : values.normalScale,
      uv_rows: MAPS.flatMap(([, field]) => uvRows(values[field])),
      alpha_cutoff: this.cutoff,
      transmission: values.transmission,
      blends: Number(values.alphaMode === AlphaMode.BLEND),
      double_sided: Number(values.doubleSided),
      metallic: values.metallic,
      roughness: values.roughness ?? 1,
    };
    this.uniforms.material.value = data;
    const key = this.hasHoles ? JSON.stringify([data, textures.map(({ id }) => id)]) : '';
    this.shadowChanged = key !== this.shadowKey;
    this.shadowKey = key;
  }

  /** Undefined if the pass leaves it out. */
  materialFor(pass: Pass): Material | Material[] | undefined {
    if (pass === 'shadow') {
      const shader = this.hasHoles ? FRAGMENT.shadowWithHoles : FRAGMENT.shadow;
      return this.program(shader, { depthFunc: GreaterEqualDepth });
    }
    if (this.isGlass !== (pass === 'glass')) return undefined;
    if (!this.isGlass) return this.program(this.hasHoles ? FRAGMENT.cutOut : FRAGMENT.surface);
    const blended = { transparent: true, depthTest: false, blending: CustomBlending } as const;
    return [
      this.program(FRAGMENT.tint, { ...blended, blendSrc: ZeroFactor, blendDst: SrcColorFactor }),
      this.program(FRAGMENT.glass, {
        ...blended,
        blendSrc: OneFactor,
        blendDst: OneMinusSrcAlphaFactor,
        uniformsGroups: this.bindings.blocks,
      }),
    ];
  }

  dispose(): void {
    for (const program of this.programs.values()) program.dispose();
  }

  private get hasHoles(): boolean {
    return this.isGlass || this.cutoff > 0;
  }

  private program(shader: string, options: ShaderMaterialParameters = {}): Material {
    let program = this.programs.get(shader);
    if (!program) {
      const uniforms = { ...this.bindings.uniforms, ...this.uniforms };
      program = meshProgram(shader, { ...options, uniforms, side: DoubleSide });
      this.programs.set(shader, program);
    }
    return program;
  }
}

export class Materials {
  private paints = new Map<number, Paint>();
  private textures = new Map<string, Texture>();
  private readonly white = new DataTexture(new Uint8Array(4).fill(255), 1, 1);

  constructor(private readonly bindings: Bindings) {
    this.white.needsUpdate = true;
  }

  /** Returns a paint for each material. The same id keeps the same paint. */
  update(materials: readonly SceneMaterial[], assets: AssetStore): Paint[] {
    const [paints, textures] = [new Map<number, Paint>(), new Map<string, Texture>()];
    const textureOf = (use: SceneTexture | undefined, colorSpace: ColorSpace): Texture => {
      const bitmap = assets.get(use?.image, 'image')?.bitmap;
      if (!use || !bitmap) return this.white;
      const key = [use.wrapU, use.wrapV, colorSpace, keyOf(use.image)].join();
      let texture = textures.get(key) ?? this.textures.get(key);
      if (!texture) {
        texture = new Texture(bitmap, undefined, WRAPS[use.wrapU], WRAPS[use.wrapV]);
        texture.setValues({ colorSpace, flipY: false, anisotropy: ANISOTROPY });
        texture.needsUpdate = true;
      }
      textures.set(key, texture);
      return texture;
    };
    const listed = materials.map((values) => {
      const paint = this.paints.get(values.id) ?? new Paint(values, this.bindings);
      const maps = MAPS.map(([, field, colorSpace]) => textureOf(values[field], colorSpace));
      paint.set(values, maps, this.white);
      paints.set(values.id, paint);
      return paint;
    });
    for (const [id, paint] of this.paints) if (!paints.has(id)) paint.dispose();
    for (const [key, texture] of this.textures) if (!textures.has(key)) texture.dispose();
    [this.paints, this.textures] = [paints, textures];
    return listed;
  }

  dispose(): void {
    for (const used of [...this.paints.values(), ...this.textures.values()]) used.dispose();
    this.white.dispose();
  }
}
