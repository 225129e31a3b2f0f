// The sky behind the scene, as uniforms for sky.glsl. Its light comes with the stream.
import {
  DataTexture,
  DataUtils,
  HalfFloatType,
  LinearFilter,
  RepeatWrapping,
  RGBAFormat,
  Uniform,
  Vector3,
} from 'three';
import type { SceneDaylight, SceneState } from '../../src/generated/remora/v1/scene_pb.js';
import type { AssetStore } from './assets.js';
import { colorOf, vectorOf } from './maths.js';

// The brightest texel is stored as this half float. Twice as much overflows, and less loses the
// dark parts of the sky.
const PEAK = 32768;

interface Picture {
  width: number;
  height: number;
  texels: Float32Array;
}

const WHITE: Picture = { width: 1, height: 1, texels: Float32Array.of(1, 1, 1) };

// Of `SceneDaylight.radiance_deltas`.
const STEPS_PER_STOP = 256;

/** The table's rows, and one more that starts with the ground. */
function tableOf({ columns, rows, radianceDeltas }: SceneDaylight): Picture | undefined {
  if (columns < 2 || rows < 2 || radianceDeltas.length !== 3 * (columns * rows + 1))
    return undefined;
  const texels = new Float32Array(3 * columns * (rows + 1));
  const steps = [0, 0, 0];
  radianceDeltas.forEach((delta, i) => {
    texels[i] = 2 ** ((steps[i % 3] += delta) / STEPS_PER_STOP);
  });
  return { width: columns, height: rows + 1, texels };
}

export class Sky {
  readonly uniforms = {
    sky: new Uniform({ nits: new Vector3(), physical: false, rotation: 0 }),
    sky_image: new Uniform<DataTexture | null>(null),
  };
  private picture?: Picture;
  /** From the texture's values to the picture's. */
  private scale = 1;

  /** A physical sky that comes without its table is drawn as a uniform one. */
  update({ sky, lights }: SceneState, assets: AssetStore): void {
    const table = sky?.daylight && tableOf(sky.daylight);
    this.upload(table ?? assets.get(sky?.panorama, 'panorama') ?? WHITE);
    const sun = vectorOf(lights.find(({ id }) => id === sky?.daylight?.sun)?.values?.direction);
    this.uniforms.sky.value = {
      nits: colorOf(table ? sky.physicalFactor : sky?.radianceNits).multiplyScalar(this.scale),
      physical: table !== undefined,
      rotation: table ? Math.atan2(sun.x, sun.z) : (sky?.rotationRad ?? 0),
    };
  }

  dispose(): void {
    this.uniforms.sky_image.value?.dispose();
  }

  private upload(picture: Picture): void {
    if (picture === this.picture) return;
    this.dispose();
    this.picture = picture;
    const { width, height, texels } = picture;
    this.scale = texels.reduce((a, b) => Math.max(a, b), 1e-20) / PEAK;
    const halves = new Uint16Array(4 * width * height);
    texels.forEach((value, i) => {
      halves[i + Math.floor(i / 3)] = DataUtils.toHalfFloat(value / this.scale);
    });
    const texture = new DataTexture(halves, width, height, RGBAFormat, HalfFloatType);
    texture.setValues({ minFilter: LinearFilter, magFilter: LinearFilter, wrapS: RepeatWrapping });
    texture.needsUpdate = true;
    this.uniforms.sky_image.value = texture;
  }
}
