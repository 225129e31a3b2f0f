// The page of the tests and the benchmark of baked files.
import { Client, RemoraError, type ClientOptions, type View } from '../../src/index.js';
import { WebGL2Mirror, type MeterSpot, type Reading } from '../../src/mirror/webgl2.js';

async function withClient<T>(
  options: ClientOptions,
  view: View,
  use: (client: Client) => T | Promise<T>,
) {
  const client = new Client(options);
  try {
    client.setViews([view]);
    await client.settled();
    return await use(client);
  } finally {
    client.close();
  }
}

/** What a new client holds once it has settled at a view. */
export function firstView(options: ClientOptions, view: View) {
  return withClient(options, view, ({ state: { cells, probes } }) => ({ cells, probes }));
}

/** Why it doesn't, as "code: message". */
export function failure(options: ClientOptions, view: View): Promise<string> {
  return firstView(options, view).then(
    () => 'it did not fail',
    (error) => (error instanceof RemoraError ? `${error.code}: ${error.message}` : `${error}`),
  );
}

/** For errors that may pass, which `settled` waits out. */
export async function firstError(options: ClientOptions): Promise<string | undefined> {
  const client = new Client(options);
  while (!client.state.error) {
    await new Promise((changed) => client.addEventListener('state', changed, { once: true }));
  }
  const { message } = client.state.error;
  client.close();
  return message;
}

export function measure(file: string, view: View, spots: MeterSpot[]): Promise<Reading[]> {
  return withClient({ file, reflections: true }, view, async (client) => {
    const gl = document.createElement('canvas').getContext('webgl2');
    if (!gl) throw new Error('there is no WebGL 2');
    const mirror = new WebGL2Mirror(client, gl);
    await mirror.flush();
    return mirror.measure(spots);
  });
}

/** The kinds of a picked file's assets. */
export async function pickAndLoad(url: string, view: View): Promise<string[]> {
  const file = new File([await (await fetch(url)).blob()], 'picked.remora');
  return withClient({ file, followScene: true }, view, async (client) => {
    const kinds: string[] = [];
    const ids = client.scene?.assets.map(({ id }) => id) ?? [];
    await client.loadAssets(ids, (_, { kind }) => kinds.push(kind));
    return kinds;
  });
}
