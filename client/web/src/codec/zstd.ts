// zstd frames, as the stream and baked files use them. The WebAssembly lies in the code, so that
// no bundler or host has a further file to find.
import { GZIPPED_WASM, NAMES } from '../generated/zstd.js';
import { RemoraError } from '../types.js';

const MAGIC = 0xfd2fb528;
const MAX_BLOCK_BYTES = 1 << 17;
const WASM_PAGE_BYTES = 1 << 16;
/**
 * WebAssembly never gives memory back, so a decoder that grew past this is dropped. Smaller makes
 * new ones more often; larger keeps a scene's size in memory for good.
 */
const MOST_KEPT_BYTES = 1 << 25;

let compiled: WebAssembly.Module;
let decoder: Decoder | undefined;

export async function loadZstd(): Promise<void> {
  const gzipped = Uint8Array.from(atob(GZIPPED_WASM), (letter) => letter.charCodeAt(0));
  const wasm = new Blob([gzipped]).stream().pipeThrough(new DecompressionStream('gzip'));
  compiled = await WebAssembly.compile(await new Response(wasm).arrayBuffer());
}

class Decoder {
  private readonly exports: WebAssembly.Exports;
  private readonly context: number;
  readonly memory: WebAssembly.Memory;

  constructor() {
    // Its other imports end a process or set timers, which decoding never does.
    const imports: Record<string, WebAssembly.ModuleImports> = {};
    for (const { module, name } of WebAssembly.Module.imports(compiled)) {
      (imports[module] ??= {})[name] = (bytes: number) => name === NAMES.grow && this.grow(bytes);
    }
    this.exports = new WebAssembly.Instance(compiled, imports).exports;
    this.memory = this.exports[NAMES.memory] as WebAssembly.Memory;
    this.call(NAMES.start);
    this.context = this.call(NAMES.createContext);
  }

  decompress(frame: Uint8Array, size: number, prefix: Uint8Array): Uint8Array {
    const total = frame.length + prefix.length + size;
    const frameAt = total < 2 ** 31 ? this.call(NAMES.malloc, total) : 0;
    if (frameAt === 0) {
      throw new RemoraError('resource-exhausted', `no memory for a zstd frame of ${size} bytes`);
    }
    const prefixAt = frameAt + frame.length;
    const outAt = prefixAt + prefix.length;
    const heap = new Uint8Array(this.memory.buffer);
    heap.set(frame, frameAt);
    heap.set(prefix, prefixAt);
    const spans = [outAt, size, frameAt, frame.length, prefixAt, prefix.length];
    const written = this.call(NAMES.decompress, this.context, ...spans);
    this.call(NAMES.free, frameAt);
    if (written !== size) throw new RemoraError('data-loss', 'a damaged zstd frame');
    return heap.slice(outAt, outAt + size);
  }

  private call(name: string, ...numbers: number[]): number {
    return (this.exports[name] as (...numbers: number[]) => number)(...numbers);
  }

  private grow(bytes: number): boolean {
    try {
      this.memory.grow(
        Math.ceil(((bytes >>> 0) - this.memory.buffer.byteLength) / WASM_PAGE_BYTES),
      );
      return true;
    } catch {
      return false;
    }
  }
}

/** What a frame says that it holds, if the bytes are one whole frame (RFC 8878, 3.1.1). */
function contentSize(frame: Uint8Array): number | undefined {
  let at = 0;
  const take = (bytes: number) =>
    frame.subarray(at, (at += bytes)).reduceRight((sum, byte) => sum * 256 + byte, 0);
  if (take(4) !== MAGIC) return undefined;
  const flags = take(1);
  const singleSegment = (flags >> 5) & 1;
  const sizeBytes = [singleSegment, 2, 4, 8][flags >> 6];
  at += 1 - singleSegment + [0, 1, 2, 4][flags & 3];
  const size = take(sizeBytes) + (sizeBytes === 2 ? 256 : 0);

  let blocks = 0;
  for (let head = 0; (head & 1) === 0; blocks++) {
    if (at >= frame.length) return undefined;
    head = take(3);
    const isOneRepeatedByte = (head & 6) === 2;
    at += isOneRepeatedByte ? 1 : head >> 3;
  }
  const checksumBytes = flags & 4;
  const isWhole = sizeBytes > 0 && at + checksumBytes === frame.length;
  return isWhole && size <= blocks * MAX_BLOCK_BYTES ? size : undefined;
}

/**
 * Safe on any bytes. It throws `data-loss` unless they are exactly one frame that states its size,
 * and `resource-exhausted` if that is over `maxBytes`. `prefix` is content that the frame may
 * repeat. Call `loadCodec` first.
 */
export function decompress(
  frame: Uint8Array,
  maxBytes: number,
  prefix: Uint8Array = new Uint8Array(),
): Uint8Array {
  const size = contentSize(frame);
  if (size === undefined) throw new RemoraError('data-loss', 'not one whole zstd frame');
  if (size > maxBytes) {
    const message = `a zstd frame holds ${size} bytes, and the limit is ${maxBytes}`;
    throw new RemoraError('resource-exhausted', message);
  }
  decoder ??= new Decoder();
  try {
    return decoder.decompress(frame, size, prefix);
  } finally {
    if (decoder.memory.buffer.byteLength > MOST_KEPT_BYTES) decoder = undefined;
  }
}
