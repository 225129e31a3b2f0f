// The page of the client's tests. What they evaluate gets a `Rig`.
import { Client, RemoraError, type ClientOptions, type ClientState } from '../../src/index.js';

export class Rig {
  readonly client: Client;
  /** The messages of the errors that the state has had. */
  readonly errors = new Set<string>();

  constructor(options: ClientOptions) {
    this.client = new Client(options);
    this.client.addEventListener('state', () => {
      if (this.client.state.error) this.errors.add(this.client.state.error.message);
    });
    this.stand(0);
  }

  stand(x: number): void {
    this.client.setViews([{ position: { x, y: 0, z: 0 }, forward: { x: 0, y: 0, z: -1 } }]);
  }

  /** Waits for events alone, so it also shows that they come. */
  async until(holds: (state: ClientState) => unknown): Promise<ClientState> {
    while (!holds(this.client.state)) {
      await new Promise((changed) => {
        this.client.addEventListener('state', changed, { once: true });
        this.client.addEventListener('scene', changed, { once: true });
      });
    }
    return this.client.state;
  }

  /** The state once it has settled, on connection number `connections` or a later one. */
  async settle(connections = 1): Promise<ClientState> {
    await this.until((state) => state.connections >= connections);
    await this.client.settled();
    return this.client.state;
  }

  /** Applied twice, this would leave two lights. */
  async addLight(name: string): Promise<number> {
    const value = { name, values: { intensity: 8, positionM: { y: 0.5 } } };
    return (await this.client.edit([{ change: { case: 'addLight', value } }])).ids[0];
  }

  lights(): string[] {
    return this.client.scene?.lights.map((light) => light.name) ?? [];
  }

  /** As "code: message". */
  async failure(promise: Promise<unknown>): Promise<string> {
    return promise.then(
      () => 'it did not fail',
      (error) => (error instanceof RemoraError ? `${error.code}: ${error.message}` : `${error}`),
    );
  }
}
