// The messages between a `Client` and its worker.
import type { SceneState } from '../generated/remora/v1/scene_pb.js';
import type { ClientState, Code } from '../types.js';
import type { Backend } from './backend.js';
import type { Settings } from './settings.js';

/** An error as it survives a structured clone. */
export interface Failure {
  code: Code;
  message: string;
}

/** How a method of the worker tells its caller something before it ends. */
export type Notify<Note> = (note: Note, transfer?: Transferable[]) => void;

export type Method = Exclude<keyof Backend, 'session'>;
export type Argument<M extends Method> = Parameters<Backend[M]>[0];
export type Result<M extends Method> = Awaited<ReturnType<Backend[M]>>;
export type Note<M extends Method> =
  Parameters<Backend[M]> extends [unknown, Notify<infer N>] ? N : never;

/** They are numbered upwards. Only a method that returns a promise is answered. */
export interface Request {
  id: number;
  method: Method;
  argument: unknown;
}

export interface Report {
  state: Omit<ClientState, 'error'> & { error?: Failure };
  /** The last request that `state` speaks of. */
  after: number;
  /** If it has changed. */
  scene?: SceneState;
}

/** The settings come first, and count as request 0. */
export type ToWorker = Settings | Request;

export type FromWorker =
  | Report
  | { id: number; note: unknown }
  | { id: number; result: unknown }
  | { id: number; failure: Failure };
