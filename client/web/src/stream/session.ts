// What fills a replica in the worker: a server's stream, or a baked file.
import type { Asset } from '../client.js';
import type { SceneState } from '../generated/remora/v1/scene_pb.js';
import type { ClientState } from '../types.js';

/** It is made with a function that it calls whenever its state, scene or replica may have changed. */
export interface Session {
  readonly state: ClientState;
  readonly scene: SceneState | undefined;
  /** The replica has new views or spots. `state` speaks of those when this returns. */
  interestChanged(): void;
  loadAssets(
    ids: readonly Uint8Array[],
    onAsset: (id: Uint8Array, asset: Asset) => void,
  ): Promise<void>;
}
