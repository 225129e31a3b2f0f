// zstd frames, as the stream and baked files use them. The WebAssembly lies in the code, so that
// no bundler or host has a further file to find.
import { GZIPPED_WASM } from '../generated/zstd.js';
import { RemoraError } from '../types.js';

const MAGIC = 0xfd2fb528;
const MAX_BLOCK_BYTES = 1 << 17;
/** A frame's flags: it has one segment, and its size takes four bytes. */
const PLAIN_FLAGS = 0xa0;
/**
 * WebAssembly never gives memory back, so a decoder that grew past this is dropped. Smaller makes
 * new ones more often; larger keeps a scene's size in memory for good.
 */
const MOST_KEPT_BYTES = 1 << 25;

interface Decoder {
  memory: WebAssembly.Memory;
  malloc(bytes: number): number;
  free(at: number): void;
  ZSTD_decompress(outAt: number, outBytes: number, frameAt: number, frameBytes: number): number;
}

let compiled: WebAssembly.Module;
let decoder: Decoder | undefined;

export async function loadZstd(): Promise<void> {
  const gzipped = Uint8Array.from(atob(GZIPPED_WASM), (letter) => letter.charCodeAt(0));
  const wasm = new Blob([gzipped]).stream().pipeThrough(new DecompressionStream('gzip'));
  compiled = await WebAssembly.compile(await new Response(wasm).arrayBuffer());
}

function makeDecoder(): Decoder {
  const env = { emscripten_notify_memory_growth: () => undefined };
  return new WebAssembly.Instance(compiled, { env }).exports as unknown as Decoder;
}

/** A frame's stated size and its blocks, if the bytes are one whole frame (RFC 8878, 3.1.1). */
function parseFrame(frame: Uint8Array): { size: number; blocks: Uint8Array } | undefined {
  let at = 0;
  const take = (bytes: number) =>
    frame.subarray(at, (at += bytes)).reduceRight((sum, byte) => sum * 256 + byte, 0);
  if (take(4) !== MAGIC) return undefined;
  const flags = take(1);
  const singleSegment = (flags >> 5) & 1;
  const sizeBytes = [singleSegment, 2, 4, 8][flags >> 6];
  at += 1 - singleSegment + [0, 1, 2, 4][flags & 3];
  const size = take(sizeBytes) + (sizeBytes === 2 ? 256 : 0);

  const first = at;
  let room = 0;
  for (let head = 0; (head & 1) === 0; room += MAX_BLOCK_BYTES) {
    if (at >= frame.length) return undefined;
    head = take(3);
    const isOneRepeatedByte = (head & 6) === 2;
    at += isOneRepeatedByte ? 1 : head >> 3;
  }
  const checksumBytes = flags & 4;
  const isWhole = sizeBytes > 0 && at + checksumBytes === frame.length;
  return isWhole && size <= room ? { size, blocks: frame.subarray(first, at) } : undefined;
}

/** The decoder takes no prefix. But to later blocks, raw blocks that hold it are just the same. */
function withPrefix(prefix: Uint8Array, size: number, blocks: Uint8Array): Uint8Array[] {
  const bytesOf = (number: number, length: number) =>
    Uint8Array.from({ length }, (_, i) => number >> (8 * i));
  const parts: Uint8Array[] = [
    bytesOf(MAGIC, 4),
    bytesOf(PLAIN_FLAGS, 1),
    bytesOf(prefix.length + size, 4),
  ];
  for (let at = 0; at < prefix.length; at += MAX_BLOCK_BYTES) {
    const block = prefix.subarray(at, at + MAX_BLOCK_BYTES);
    parts.push(bytesOf(block.length << 3, 3), block);
  }
  return [...parts, blocks];
}

/** Decodes the frame that the parts make up, and returns its content from `start` on. */
function run(wasm: Decoder, parts: Uint8Array[], start: number, end: number): Uint8Array {
  const frameBytes = parts.reduce((sum, part) => sum + part.length, 0);
  const frameAt = frameBytes + end < 2 ** 31 ? wasm.malloc(frameBytes + end) : 0;
  if (frameAt === 0) {
    throw new RemoraError('resource-exhausted', `no memory for a zstd frame of ${end} bytes`);
  }
  // Decoding allocates too, and a view does not outlast the memory's growth.
  const heap = () => new Uint8Array(wasm.memory.buffer);
  let outAt = frameAt;
  for (const part of parts) {
    heap().set(part, outAt);
    outAt += part.length;
  }
  const written = wasm.ZSTD_decompress(outAt, end, frameAt, frameBytes);
  const content = written === end && heap().slice(outAt + start, outAt + end);
  wasm.free(frameAt);
  if (!content) throw new RemoraError('data-loss', 'a damaged zstd frame');
  return content;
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
  const parsed = parseFrame(frame);
  if (!parsed) throw new RemoraError('data-loss', 'not one whole zstd frame');
  const { size, blocks } = parsed;
  if (size > maxBytes) {
    const message = `a zstd frame holds ${size} bytes, and the limit is ${maxBytes}`;
    throw new RemoraError('resource-exhausted', message);
  }
  const parts = prefix.length > 0 ? withPrefix(prefix, size, blocks) : [frame];
  decoder ??= makeDecoder();
  try {
    return run(decoder, parts, prefix.length, prefix.length + size);
  } finally {
    if (decoder.memory.buffer.byteLength > MOST_KEPT_BYTES) decoder = undefined;
  }
}
