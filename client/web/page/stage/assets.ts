// The heavy half of a scene: fetched once, tried again after a failure, and freed when unused.
import type { Asset, Client } from '../../src/client.js';
import type { SceneState } from '../../src/generated/remora/v1/scene_pb.js';

// The wait after a failed fetch. Longer delays a scene after a cut, and shorter pesters a server.
const RETRY_MS = 1000;

type ImageAsset = Extract<Asset, { kind: 'image' }>;

/** An image that the browser can't decode has no bitmap. */
export type Loaded = Exclude<Asset, ImageAsset> | { kind: 'image'; bitmap?: ImageBitmap };

export function keyOf(id: Uint8Array): string {
  return String.fromCharCode(...id);
}

async function decode(image: ImageAsset, largestSide: number): Promise<Loaded> {
  const options: ImageBitmapOptions = { premultiplyAlpha: 'none', colorSpaceConversion: 'none' };
  const shrink = largestSide / Math.max(image.width, image.height);
  if (shrink < 1) {
    options.resizeWidth = Math.ceil(image.width * shrink);
    options.resizeHeight = Math.ceil(image.height * shrink);
    options.resizeQuality = 'high';
  }
  const file = new Blob([image.file as Uint8Array<ArrayBuffer>]);
  return { kind: 'image', bitmap: await createImageBitmap(file, options).catch(() => undefined) };
}

export class AssetStore {
  private readonly held = new Map<string, Loaded>();
  private readonly fetching = new Set<string>();
  private wanted: SceneState['assets'] = [];
  private failure?: string;
  private retry?: ReturnType<typeof setTimeout>;

  /** Larger images are scaled down to `largestImageSide`. */
  constructor(
    private readonly client: Pick<Client, 'loadAssets'>,
    private readonly largestImageSide: number,
    private readonly onChange: () => void,
  ) {}

  /** The share of the wanted assets that is here, by weight. It is 1 only with all of them. */
  get loaded(): number {
    let [here, all] = [0, 0];
    for (const { id, weight } of this.wanted) {
      all += Number(weight) + 1;
      if (this.held.has(keyOf(id))) here += Number(weight) + 1;
    }
    return all > 0 ? here / all : 1;
  }

  get error(): string | undefined {
    if (this.failure !== undefined && this.loaded < 1) {
      return `The scene's meshes and images could not be fetched: ${this.failure}`;
    }
    const damaged = this.wanted.some(({ id }) => {
      const image = this.get(id, 'image');
      return image && !image.bitmap;
    });
    return damaged ? 'This browser could not decode an image of the scene.' : undefined;
  }

  get<Kind extends Loaded['kind']>(
    id: Uint8Array | undefined,
    kind: Kind,
  ): Extract<Loaded, { kind: Kind }> | undefined {
    const asset = id && this.held.get(keyOf(id));
    return asset?.kind === kind ? (asset as Extract<Loaded, { kind: Kind }>) : undefined;
  }

  want(assets: SceneState['assets']): void {
    this.wanted = assets;
    if (this.retry === undefined) void this.fetchMissing();
  }

  /** Call it once nothing draws the assets that are no longer wanted. */
  freeUnwanted(): void {
    const wanted = new Set(this.wanted.map(({ id }) => keyOf(id)));
    for (const [key, asset] of this.held) {
      if (wanted.has(key)) continue;
      if (asset.kind === 'image') asset.bitmap?.close();
      this.held.delete(key);
    }
  }

  dispose(): void {
    clearTimeout(this.retry);
    this.wanted = [];
    this.freeUnwanted();
  }

  private async fetchMissing(): Promise<void> {
    this.retry = undefined;
    const ids = this.wanted
      .map(({ id }) => id)
      .filter((id) => !this.held.has(keyOf(id)) && !this.fetching.has(keyOf(id)));
    if (ids.length === 0) return;
    for (const id of ids) this.fetching.add(keyOf(id));
    const arrivals: Promise<void>[] = [];
    try {
      await this.client.loadAssets(ids, (id, asset) => arrivals.push(this.take(id, asset)));
    } catch (error) {
      this.failure = error instanceof Error ? error.message : String(error);
    }
    await Promise.all(arrivals);
    for (const id of ids) this.fetching.delete(keyOf(id));
    if (this.loaded < 1) this.retry ??= setTimeout(() => void this.fetchMissing(), RETRY_MS);
    else this.failure = undefined;
    this.onChange();
  }

  private async take(id: Uint8Array, asset: Asset): Promise<void> {
    this.failure = undefined;
    const loaded = asset.kind === 'image' ? await decode(asset, this.largestImageSide) : asset;
    this.held.set(keyOf(id), loaded);
    this.fetching.delete(keyOf(id));
    this.onChange();
  }
}
