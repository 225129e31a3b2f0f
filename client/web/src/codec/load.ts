import { loadHash } from './hash.js';
import { loadZstd } from './zstd.js';

let loading: Promise<unknown> | undefined;

/** Compiles the WebAssembly that hashes and decoders need. From then on they are synchronous. */
export async function loadCodec(): Promise<void> {
  await (loading ??= Promise.all([loadHash(), loadZstd()]));
}
