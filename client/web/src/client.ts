// A client as the main thread sees it. A worker does its work, so no method blocks a frame.
import type { MessageInitShape } from '@bufbuild/protobuf';
import type { EditResult, EditSchema } from './generated/remora/v1/edit_pb.js';
import type { SceneState } from './generated/remora/v1/scene_pb.js';
import type {
  PushResponse_Result,
  SharedLink,
  WorldList,
} from './generated/remora/v1/service_pb.js';
import type { ClientOptions, ClientState, Rgb, Spot, View } from './types.js';

/** An `Edit` of edit.proto, such as `{ change: { case: 'setSky', value: { … } } }`. */
export type Edit = MessageInitShape<typeof EditSchema>;

/** An `Asset` of scene.proto. Arrays that it lacks are empty. */
export type Asset =
  | {
      kind: 'geometry';
      positions: Float32Array;
      normals: Float32Array;
      uv0: Float32Array;
      uv1: Float32Array;
      colors: Float32Array;
      indices: Uint32Array;
      rig?: {
        positions: Float32Array;
        normals: Float32Array;
        influences: number;
        joints: Uint32Array;
        weights: Float32Array;
        morphTargets: Float32Array[];
      };
    }
  | { kind: 'image'; width: number; height: number; file: Uint8Array }
  | { kind: 'placements'; toNode: Float32Array }
  | { kind: 'panorama'; width: number; height: number; texels: Float32Array };

/** It fires `state` and `scene` when those change. Promises reject with a `RemoraError`. */
export declare class Client extends EventTarget {
  constructor(options: ClientOptions);

  readonly state: ClientState;
  /** With `followScene`. A new object comes with each change. */
  readonly scene: SceneState | undefined;
  /** The last that were set. */
  readonly views: readonly View[];

  /** Eight at most. Cheap enough for every frame. */
  setViews(views: readonly View[]): void;
  setSpots(spots: readonly Spot[]): void;
  /** Resolves once `state.settled` holds for the views, spots and edits so far. */
  settled(): Promise<void>;

  /** Applies all of a batch or none, once, and after the batches before it. */
  edit(edits: readonly Edit[]): Promise<EditResult>;
  /** Fetches assets that the scene names, and hands each over as it comes. */
  loadAssets(
    ids: readonly Uint8Array[],
    onAsset: (id: Uint8Array, asset: Asset) => void,
  ): Promise<void>;
  /** Replaces the world's scene with a .glb. Progress runs from 0 to 1. */
  pushScene(file: File, onProgress?: (share: number) => void): Promise<PushResponse_Result>;
  /** The lux that come straight from punctual lights, which the cache leaves out. */
  measureDirect(spots: readonly Spot[]): Promise<Rgb[]>;
  /** The worlds that the token names, with its role. It needs no world of its own. */
  listWorlds(): Promise<WorldList>;
  share(request: { edit?: boolean; seconds?: number }): Promise<SharedLink>;

  /**
   * For a mirror: the other end of this port is a new `MirrorFeed` in the worker, in place of any
   * before it.
   * @internal
   */
  openFeed(): { port: MessagePort; tableSlots: number; probeSlots: number };

  close(): void;
}
