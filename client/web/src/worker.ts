// A client's worker: it owns the sockets, decodes, and feeds the mirror.
import { loadCodec } from './codec/load.js';
import { Backend } from './stream/backend.js';
import type { Failure, FromWorker, Notify, Request, ToWorker } from './stream/bridge.js';
import { toRemoraError } from './stream/errors.js';
import { Reporter } from './stream/reporter.js';
import type { Settings } from './stream/settings.js';

const reporter = new Reporter(post);

function post(message: FromWorker, transfer: Transferable[] = []): void {
  self.postMessage(message, { transfer });
}

function failureOf(thrown: unknown, context?: string): Failure {
  const { code, message } = toRemoraError(thrown, 'internal', context);
  return { code, message };
}

async function start(settings: Settings): Promise<Backend> {
  await loadCodec();
  const backend: Backend = new Backend(settings, () => reporter.update(backend.session));
  return backend;
}

function answer(backend: Backend, { id, method, argument }: Request): void {
  const fail = (thrown: unknown) => post({ id, failure: failureOf(thrown) });
  const run = backend[method].bind(backend) as (
    argument: unknown,
    notify: Notify<unknown>,
  ) => unknown;
  try {
    const result = run(argument, (note, transfer) => post({ id, note }, transfer));
    if (result instanceof Promise) {
      result.then((result: unknown) => post({ id, result }), fail);
    }
  } catch (thrown) {
    fail(thrown);
  }
  reporter.after = id;
  reporter.update(backend.session);
}

// Requests that come while the WebAssembly compiles wait for it, in their order.
let starting: Promise<Backend | undefined>;
self.onmessage = ({ data }: MessageEvent<ToWorker>) => {
  if ('method' in data) {
    void starting.then((backend) => backend && answer(backend, data));
  } else {
    starting = start(data).catch((thrown: unknown) => {
      post({ id: 0, failure: failureOf(thrown, "the client's worker can't start") });
      return undefined;
    });
  }
};
