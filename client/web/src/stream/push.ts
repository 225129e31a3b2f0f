// Uploads a scene in place of a world's.
import { createSHA256 } from 'hash-wasm';
import {
  PushRequestSchema,
  PushResponseSchema,
  type PushResponse_Result,
} from '../generated/remora/v1/service_pb.js';
import { RemoraError } from '../types.js';
import { decode, encode, exchange, type Channel } from './channel.js';
import { toRemoraError } from './errors.js';

/** The server takes a larger piece on a slow link for a stall. Smaller ones cost more writes. */
const PIECE_BYTES = 64 << 10;
/** More is held in memory at once, and keeps the stream waiting while it is hashed. */
const READ_BYTES = 16 * PIECE_BYTES;
/** The shares of the progress at which hashing and sending end. The server's loading is the rest. */
const HASHED = 0.1;
const SENT = 0.95;

/** Gives the file's pieces, and tells `onProgress` which share of it has been taken. */
async function* piecesOf(file: File, onProgress: (share: number) => void) {
  for (let start = 0; start < file.size; start += READ_BYTES) {
    const reading = file.slice(start, start + READ_BYTES).arrayBuffer();
    const bytes = new Uint8Array(
      await reading.catch((thrown: unknown) => {
        throw toRemoraError(thrown, 'invalid-argument', `${file.name} can't be read`);
      }),
    );
    for (let at = 0; at < bytes.length; at += PIECE_BYTES)
      yield bytes.subarray(at, at + PIECE_BYTES);
    onProgress((start + bytes.length) / file.size);
  }
}

export async function pushScene(
  channel: Channel,
  file: File,
  onProgress: (share: number) => void,
): Promise<PushResponse_Result> {
  // `crypto.subtle` is absent on plain http, and would need the whole file in memory.
  const hasher = await createSHA256();
  for await (const piece of piecesOf(file, (share) => onProgress(share * HASHED))) {
    hasher.update(piece);
  }
  const files = [{ path: file.name, size: BigInt(file.size), sha256: hasher.digest('binary') }];
  const offer = { root: file.name, files };

  const answer = await channel.call('PushScene', async (socket) => {
    await socket.write(encode(PushRequestSchema, { step: { case: 'offer', value: offer } }));
    const { step } = decode(PushResponseSchema, (await socket.read()) ?? new Uint8Array());
    if (step.case === 'wanted' && step.value.files.length > 0) {
      const report = (share: number) => onProgress(HASHED + share * (SENT - HASHED));
      for await (const value of piecesOf(file, report)) {
        const piece = encode(PushRequestSchema, { step: { case: 'data', value } });
        if (!(await socket.write(piece))) return exchange(socket);
      }
    }
    return exchange(socket).catch((error: RemoraError) => {
      if (error.code !== 'unavailable') throw error;
      throw new RemoraError(
        'aborted',
        `the scene may or may not have been replaced: ${error.message}`,
      );
    });
  });
  const { step } = decode(PushResponseSchema, answer);
  if (step.case !== 'result') throw new RemoraError('data-loss', 'the server gave no result');
  onProgress(1);
  return step.value;
}
