// Remora's light for the materials of three.js's WebGLRenderer.
import { ExternalTexture, Vector3, type Material, type WebGLRenderer } from 'three';
import type { Client } from '../client.js';
import { REMORA_GLSL } from '../mirror/glsl.js';
import { WebGL2Mirror } from '../mirror/webgl2.js';
import type { Vec3 } from '../types.js';
import { Lighting } from './lighting.js';

export { REMORA_GLSL };
export type { MeterSpot, Reading } from '../mirror/meter.js';
export type { AddOptions } from './lighting.js';

const ANCHOR = '#include <lights_fragment_maps>';

const DECLARATIONS = `${REMORA_GLSL}
uniform vec3 remoraOrigin;
uniform float remoraIntensity;
`;

// Derivatives give the triangle's own normal on the side that is seen, however the mesh is posed,
// mirrored or shaded. A rough lobe leans from the mirror's direction to the normal (Lagarde and de
// Rousiers 2014).
const FRAGMENT = `
mat3 remoraToWorld = transpose(mat3(viewMatrix));
vec3 remoraLocal = remoraToWorld * geometryPosition + (cameraPosition - remoraOrigin);
vec3 remoraPosition = remoraLocal + remoraOrigin;
vec3 remoraFace = cross(normalize(dFdx(vViewPosition)), normalize(dFdy(vViewPosition)));
remoraFace = dot(remoraFace, remoraFace) > 0.0 ? normalize(remoraFace) : geometryViewDir;
vec3 remoraGeometricNormal = remoraToWorld * faceforward(remoraFace, -geometryViewDir, remoraFace);
vec3 remoraSurface = REMORA_IN_AIR ? vec3(0.0) : remoraGeometricNormal;
RemoraLight remoraLight = RemoraSample(remoraLocal, remoraSurface, remoraToWorld * geometryNormal);

#define REMORA_LEAN(alpha) ((1.0 - (alpha)) * (sqrt(1.0 - (alpha)) + (alpha)))
#define REMORA_LOBE(n, r) normalize(mix(n, reflect(-geometryViewDir, n), REMORA_LEAN(r * r)))
#if REMORA_REFLECTIONS
  #define REMORA_RADIANCE(n, r) RemoraReflectLit(remoraLocal, remoraSurface, remoraToWorld * REMORA_LOBE(n, r), r, remoraLight)
#else
  #define REMORA_RADIANCE(n, r) (remoraLight.irradiance * RECIPROCAL_PI)
#endif

if (remoraLight.found) {
  irradiance = remoraIntensity * remoraLight.irradiance;
  #ifdef RE_IndirectSpecular
    radiance = remoraIntensity * REMORA_RADIANCE(radianceNormal, material.roughness);
    #ifdef USE_CLEARCOAT
      clearcoatRadiance = remoraIntensity * REMORA_RADIANCE(geometryClearcoatNormal, material.clearcoatRoughness);
    #endif
  #endif
}
`;

/**
 * It keeps the `onBeforeCompile` that a material has when it is added. From `lights_fragment_maps`
 * on, the fragment shader has `RemoraLight remoraLight`, and in the world `vec3 remoraPosition` and
 * `vec3 remoraGeometricNormal`. The functions of remora.glsl take `remoraLocal`, which is that
 * position less the uniform `remoraOrigin`.
 */
export class RemoraLighting extends Lighting<WebGLTexture> {
  readonly #rows = new ExternalTexture();
  /** For a shader of your own that has `REMORA_GLSL`. Its positions are relative to the camera. */
  readonly uniforms = {
    remoraRows: { value: this.#rows },
    remoraOrigin: { value: new Vector3() },
    remoraIntensity: { value: 1 },
  };

  constructor(client: Client, renderer: WebGLRenderer) {
    super(client, new WebGL2Mirror(client, renderer.getContext() as WebGL2RenderingContext));
    this.#rows.sourceTexture = this.mirror.texture;
  }

  protected patch(material: Material, air: boolean): () => void {
    // eslint-disable-next-line @typescript-eslint/unbound-method -- They are called on the material.
    const { onBeforeCompile, customProgramCacheKey } = material;
    // A mirror that was made on a lost context learns of reflections only when that is restored.
    const defines = () => `#define REMORA_IN_AIR ${air}
      #define REMORA_REFLECTIONS ${Number(this.mirror.reflections)}`;
    let isUndone = false;

    const light: Material['onBeforeCompile'] = (shader, renderer) => {
      onBeforeCompile.call(material, shader, renderer);
      if (isUndone) return;
      if (!shader.fragmentShader.includes(ANCHOR)) {
        throw new Error(`Remora can't light "${material.name}": its shader lacks ${ANCHOR}`);
      }
      const lit = shader.fragmentShader.replace(ANCHOR, ANCHOR + FRAGMENT);
      shader.fragmentShader = defines() + DECLARATIONS + lit;
      Object.assign(shader.uniforms, this.uniforms);
    };
    // By default the key is the text of `onBeforeCompile`, which is the same for all from now on. It
    // also names this lighting, as a material that comes from another needs new uniforms.
    const key = () =>
      customProgramCacheKey.call(material) +
      onBeforeCompile.toString() +
      (isUndone ? '' : defines() + this.#rows.uuid);
    Object.assign(material, { onBeforeCompile: light, customProgramCacheKey: key });

    // What the user has set since then stays, and may still call these two.
    return () => {
      isUndone = true;
      if (material.onBeforeCompile === light) material.onBeforeCompile = onBeforeCompile;
      if (material.customProgramCacheKey === key) {
        material.customProgramCacheKey = customProgramCacheKey;
      }
    };
  }

  protected setUniforms(origin: Vec3): void {
    this.#rows.sourceTexture = this.mirror.texture;
    this.uniforms.remoraOrigin.value.copy(origin);
    this.uniforms.remoraIntensity.value = this.intensity;
  }
}
