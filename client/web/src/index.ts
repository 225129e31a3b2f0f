// The library without three.js.
export { Client, type Asset, type Edit } from './client.js';
export {
  RemoraError,
  type ClientOptions,
  type ClientState,
  type Code,
  type Lattice,
  type Rgb,
  type Spot,
  type Vec3,
  type View,
} from './types.js';
export type { EditResult } from './generated/remora/v1/edit_pb.js';
export type { SceneState } from './generated/remora/v1/scene_pb.js';
export type {
  PushResponse_Result as PushResult,
  SharedLink,
  WorldList,
} from './generated/remora/v1/service_pb.js';
