// The scene that `remora-bake --meshes` puts into a file. It is one zstd frame, so it comes whole.
import { fromBinary } from '@bufbuild/protobuf';
import type { Asset } from '../client.js';
import { decompress } from '../codec/zstd.js';
import {
  PackedSceneSchema,
  SceneStateSchema,
  type SceneChunk,
  type SceneState,
} from '../generated/remora/v1/scene_pb.js';
import { ChunkJoiner, readAsset } from '../stream/assets.js';
import { RemoraError } from '../types.js';
import { MAX_EXTENT_BYTES, type BakedFile } from './baked_file.js';
import { damagedFile } from './file_index.js';

export class Preview {
  readonly scene: SceneState;
  /** By their asset's id as text. The scene's state has the empty id. */
  readonly #chunks = new Map<string, SceneChunk[]>();

  private constructor(packed: Uint8Array) {
    for (const chunk of fromBinary(PackedSceneSchema, packed).chunks) {
      const id = chunk.assetId.join();
      if (!this.#chunks.get(id)?.push(chunk)) this.#chunks.set(id, [chunk]);
    }
    this.scene = fromBinary(SceneStateSchema, this.#item(new Uint8Array()));
  }

  /** It throws `not-found` if the file has none. */
  static async read(file: BakedFile): Promise<Preview> {
    const extent = file.index.attachments.get('preview');
    if (!extent) {
      const message = `${file.name} has light but no meshes to draw: bake it with --meshes`;
      throw new RemoraError('not-found', message);
    }
    const frame = await file.readLarge(extent);
    try {
      return new Preview(decompress(frame, MAX_EXTENT_BYTES));
    } catch {
      throw damagedFile(file.name, "its meshes can't be read");
    }
  }

  asset(id: Uint8Array): Asset {
    return readAsset(this.#item(id));
  }

  #item(id: Uint8Array): Uint8Array {
    const joiner = new ChunkJoiner();
    for (const chunk of this.#chunks.get(id.join()) ?? []) {
      const item = joiner.add(chunk);
      if (item) return item;
    }
    throw new RemoraError('not-found', 'the baked file has no asset with that id');
  }
}
