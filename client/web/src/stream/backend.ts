// The worker's side of a `Client`. Each public method answers the request of its name.
import type { Asset, Edit } from '../client.js';
import { FileSession } from '../files/file_session.js';
import type { EditResult } from '../generated/remora/v1/edit_pb.js';
import {
  Remora,
  type PushResponse_Result,
  type SharedLink,
  type WorldList,
} from '../generated/remora/v1/service_pb.js';
import { MirrorFeed } from '../mirror/feed.js';
import { RemoraError, type Rgb, type View } from '../types.js';
import { buffersOf } from './assets.js';
import type { Notify } from './bridge.js';
import { unpackSpots } from './interest.js';
import { Replica } from './replica.js';
import { ServerSession } from './server_session.js';
import type { Session } from './session.js';
import type { Settings } from './settings.js';

export class Backend {
  readonly session: Session;
  readonly #replica: Replica;
  #feed?: MirrorFeed;

  constructor(
    private readonly settings: Settings,
    onChange: () => void,
  ) {
    const { source, tableCells, probeSlots } = settings;
    const changed = () => {
      this.#feed?.wake();
      onChange();
    };
    this.#replica = new Replica(tableCells, probeSlots);
    this.session =
      'file' in source
        ? new FileSession(source.file, settings.followScene, this.#replica, changed)
        : new ServerSession(source.server, settings, this.#replica, changed);
  }

  setViews(views: readonly View[]): void {
    this.#replica.views = views;
    this.session.interestChanged();
  }

  setSpots(spots: Float64Array): void {
    this.#replica.spots = unpackSpots(spots);
    this.session.interestChanged();
  }

  openFeed(port: MessagePort): void {
    const { tableSlots, probeSlots } = this.settings;
    this.#feed?.close();
    this.#feed = new MirrorFeed(this.#replica, port, tableSlots, probeSlots);
  }

  loadAssets(ids: readonly Uint8Array[], notify: Notify<[Uint8Array, Asset]>): Promise<void> {
    return this.session.loadAssets(ids, (id, asset) => notify([id, asset], buffersOf(asset)));
  }

  edit(edits: readonly Edit[]): Promise<EditResult> {
    return this.#server().edit(edits);
  }

  pushScene(file: File, notify: Notify<number>): Promise<PushResponse_Result> {
    return this.#server().pushScene(file, notify);
  }

  measureDirect(spots: Float64Array): Promise<Rgb[]> {
    return this.#server().measureDirect(unpackSpots(spots));
  }

  listWorlds(): Promise<WorldList> {
    return this.#server().channel.unary(Remora.method.listWorlds, {}, { world: '' });
  }

  share(request: { edit?: boolean; seconds?: number }): Promise<SharedLink> {
    return this.#server().channel.unary(Remora.method.share, request);
  }

  renewToken(token: string): Promise<void> {
    return this.#server().renewToken(token);
  }

  #server(): ServerSession {
    if (this.session instanceof ServerSession) return this.session;
    throw new RemoraError('failed-precondition', 'this needs a server, and the client has a file');
  }
}
