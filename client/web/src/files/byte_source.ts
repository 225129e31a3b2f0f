// Where a baked file's bytes come from.
import { RemoraError } from '../types.js';

export interface ByteSource {
  /** For messages. It leaves out an address's query, which may hold a token. */
  readonly name: string;
  /** Known after a read, unless the host hides it. */
  readonly size: number | undefined;
  /** It may give fewer bytes than were asked for, and gives none only past the end. */
  readSome(start: number, end: number): Promise<Uint8Array>;
  close(): void;
}

export class BlobSource implements ByteSource {
  readonly name: string;
  readonly size: number;

  constructor(
    private readonly blob: Blob,
    private readonly onBytes: (bytes: number) => void,
  ) {
    this.name = (blob as Partial<File>).name ?? 'the baked file';
    this.size = blob.size;
  }

  async readSome(start: number, end: number): Promise<Uint8Array> {
    try {
      const bytes = new Uint8Array(await this.blob.slice(start, end).arrayBuffer());
      this.onBytes(bytes.length);
      return bytes;
    } catch {
      const message = `${this.name} has been changed or removed since it was picked`;
      throw new RemoraError('failed-precondition', message);
    }
  }

  close(): void {}
}
