// The table of the glossy layer's albedo that brdf.glsl reads. It is `GgxAlbedo` of shaders/ggx.h.
import { DataTexture, DataUtils, HalfFloatType, LinearFilter, RGFormat, Vector3 } from 'three';

// These three are as in frame.glsl and ggx.glsl.
const SIDE = 32;
const LEAST_COSINE = 0.002;
const LEAST_ROUGHNESS = 0.045;
// For each entry. More delay the first picture, and fewer give metals the wrong brightness.
const FACETS = 256;

/** What a layer reflects of even light, for each unit of reflectance head on and at a grazing angle. */
export function ggxAlbedo(alpha: number, cosEye: number): [headOn: number, grazing: number] {
  const root = (cosine: number): number => Math.sqrt(cosine ** 2 + (1 - cosine ** 2) * alpha ** 2);
  const toEye = new Vector3(Math.sqrt(1 - cosEye ** 2), 0, cosEye);
  const stretch = new Vector3(alpha, alpha, 1);
  const eye = toEye.clone().multiply(stretch).normalize();
  const facet = new Vector3();
  let [headOn, grazing] = [0, 0];
  for (let place = 0.5; place < FACETS; place++) {
    // A golden spiral over the facets that the eye sees (Dupuy and Benyoub 2023).
    const z = 1 - (place / FACETS) * (1 + eye.z);
    const [across, angle] = [Math.sqrt(1 - z * z), Math.PI * ((place * 0.618034) % 1)];
    facet.set(-across * Math.cos(angle), across * Math.sin(angle), z);
    const cosHalf = facet.add(eye).multiply(stretch).normalize().dot(toEye);
    const cosLight = 2 * cosHalf * facet.z - cosEye;
    if (cosLight <= 0) continue;
    const lit =
      (cosLight * (cosEye + root(cosEye))) / (cosLight * root(cosEye) + cosEye * root(cosLight));
    const schlick = (1 - cosHalf) ** 5;
    headOn += lit * (1 - schlick);
    grazing += lit * schlick;
  }
  return [headOn / FACETS, grazing / FACETS];
}

export function albedoTable(): DataTexture {
  const texels = Array.from({ length: SIDE * SIDE }, (_, i) => {
    const roughness = Math.max(Math.floor(i / SIDE) / (SIDE - 1), LEAST_ROUGHNESS);
    return ggxAlbedo(roughness ** 2, Math.max(((i % SIDE) / (SIDE - 1)) ** 2, LEAST_COSINE));
  });
  const halves = Uint16Array.from(texels.flat(), (value) => DataUtils.toHalfFloat(value));
  const table = new DataTexture(halves, SIDE, SIDE, RGFormat, HalfFloatType);
  table.minFilter = table.magFilter = LinearFilter;
  table.needsUpdate = true;
  return table;
}
