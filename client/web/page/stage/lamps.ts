// The planned lights on the GPU: their uniforms, and the atlas of their shadow maps.
import {
  DepthTexture,
  FloatType,
  Frustum,
  GreaterEqualCompare,
  LinearFilter,
  Matrix4,
  NearestFilter,
  RedFormat,
  Uniform,
  UniformsGroup,
  WebGLRenderTarget,
  type Box3,
  type Vector3,
  type WebGLRenderer,
} from 'three';
import { LightKind } from '../../src/generated/remora/v1/edit_pb.js';
import type { Batches } from './batches.js';
import { MAX_LIGHTS, MAX_TILES, type PlannedLight, type Tile } from './lights.js';

// The sizes of LightData and TileData in frame.glsl.
const LIGHT_WORDS = 24;
const TILE_WORDS = 20;

// From a clip z of 0 to 1 to WebGL's, of -1 to 1.
const TO_GL_CLIP = new Matrix4().makeScale(1, 1, 2).setPosition(0, 0, -1);

function sameTile(a: Tile, b: Tile): boolean {
  return a.size === b.size && a.corner.equals(b.corner) && a.worldToClip.equals(b.worldToClip);
}

function clipFrom(eye: Vector3, tile: Tile): Matrix4 {
  return new Matrix4().makeTranslation(eye).premultiply(tile.worldToClip);
}

function block(name: string, words: Float32Array): UniformsGroup {
  return new UniformsGroup().setName(name).add(new Uniform(words));
}

export class Lamps {
  private readonly lights = new Float32Array(MAX_LIGHTS * LIGHT_WORDS);
  private readonly tiles = new Float32Array(MAX_TILES * TILE_WORDS);
  private readonly atlas: WebGLRenderTarget;
  private drawn: Tile[] = [];

  readonly blocks = [block('Lights', this.lights), block('Tiles', this.tiles)];
  readonly uniforms;

  constructor(
    private readonly renderer: WebGLRenderer,
    readonly atlasSide: number,
  ) {
    const depthTexture = new DepthTexture(atlasSide, atlasSide);
    depthTexture.compareFunction = GreaterEqualCompare;
    depthTexture.minFilter = depthTexture.magFilter = LinearFilter;
    // A texture that compares depths can't also be read, as soft shadows need. So the colour
    // repeats them.
    this.atlas = new WebGLRenderTarget(atlasSide, atlasSide, {
      depthTexture,
      format: RedFormat,
      type: FloatType,
      minFilter: NearestFilter,
      magFilter: NearestFilter,
    });
    this.atlas.scissorTest = true;
    this.uniforms = {
      shadow_atlas: new Uniform(depthTexture),
      shadow_depths: new Uniform(this.atlas.texture),
    };
  }

  /** The maps that see one of these boxes, or else all, will be drawn again. */
  forgetShadows(boxes?: readonly Box3[]): void {
    this.drawn = this.drawn.filter((tile) => {
      const clip = TO_GL_CLIP.clone().multiply(tile.worldToClip);
      const frustum = new Frustum().setFromProjectionMatrix(clip);
      return boxes?.every((box) => !frustum.intersectsBox(box));
    });
  }

  /** Positions go to shaders relative to `eye`. */
  update(plan: readonly PlannedLight[], eye: Vector3, batches: Batches): void {
    const tiles: Tile[] = [];
    plan.forEach((light, i) => {
      this.writeLight(light, i * LIGHT_WORDS, tiles.length, eye);
      tiles.push(...light.tiles);
    });
    this.renderer.initRenderTarget(this.atlas);
    tiles.forEach((tile, i) => {
      const [toClip, half] = [clipFrom(eye, tile), tile.size / 2];
      const rect = [tile.corner.x + half, tile.corner.y + half, half, tile.texel];
      this.tiles.set([...toClip.elements, ...rect], i * TILE_WORDS);
      if (!this.drawn.some((old) => sameTile(old, tile))) this.drawTile(tile, toClip, batches);
    });
    this.drawn = tiles;
  }

  dispose(): void {
    this.atlas.dispose();
    for (const group of this.blocks) group.dispose();
  }

  private writeLight(light: PlannedLight, at: number, firstTile: number, eye: Vector3): void {
    const outer = Math.cos(light.outerCone);
    const scale = 1 / Math.max(Math.cos(light.innerCone) - outer, 1e-5);
    const rows = [
      [...light.position.clone().sub(eye), light.range],
      [...light.direction],
      [...light.intensity],
      [...light.halfWidth, light.radius],
      [...light.halfHeight],
      light.kind === LightKind.SPOT ? [scale, -outer * scale] : [0, 1],
    ];
    rows.forEach((row, i) => this.lights.set(row, at + 4 * i));
    const integers = new Int32Array(this.lights.buffer, 4 * at, LIGHT_WORDS);
    integers[7] = light.kind;
    integers[11] = Number(light.isCube);
    integers[19] = Number(light.castsShadow);
    integers.set([firstTile, light.tiles.length], 22);
  }

  private drawTile(tile: Tile, eyeToClip: Matrix4, batches: Batches): void {
    this.atlas.viewport.set(tile.corner.x, tile.corner.y, tile.size, tile.size);
    this.atlas.scissor.copy(this.atlas.viewport);
    this.renderer.setRenderTarget(this.atlas);
    const { depth } = this.renderer.state.buffers;
    depth.setClear(0);
    this.renderer.clear();
    depth.setClear(1);
    batches.draw(this.renderer, 'shadow', eyeToClip.premultiply(TO_GL_CLIP));
  }
}
