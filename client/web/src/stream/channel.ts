// The calls of service.proto, over a small pool of sockets.
import {
  create,
  fromBinary,
  toBinary,
  type DescMessage,
  type MessageInitShape,
  type MessageShape,
} from '@bufbuild/protobuf';
import { RemoraError } from '../types.js';
import { toRemoraError } from './errors.js';
import type { ServerAddress } from './settings.js';
import { Socket, type CallHeader } from './socket.js';

/** Further calls of a method wait, and hold up no other method. More would crowd a server. */
const CALLS_OF_A_METHOD = 2;

export interface Method<In extends DescMessage, Out extends DescMessage> {
  name: string;
  input: In;
  output: Out;
}

export function encode<Schema extends DescMessage>(
  schema: Schema,
  message: MessageInitShape<Schema>,
): Uint8Array {
  try {
    return toBinary(schema, create(schema, message));
  } catch (thrown) {
    throw toRemoraError(thrown, 'invalid-argument', `the ${schema.name} is malformed`);
  }
}

export function decode<Schema extends DescMessage>(
  schema: Schema,
  bytes: Uint8Array,
): MessageShape<Schema> {
  try {
    return fromBinary(schema, bytes);
  } catch (thrown) {
    throw toRemoraError(thrown, 'data-loss', `the ${schema.name} can't be read`);
  }
}

/** Sends a call's last message, and gives its one answer. */
export async function exchange(socket: Socket, request?: Uint8Array): Promise<Uint8Array> {
  if (request) await socket.write(request);
  socket.finishWriting();
  const answer = await socket.read();
  if (answer && !(await socket.read())) return answer;
  throw new RemoraError('data-loss', 'the server did not give exactly one answer');
}

export class Channel {
  /** For the calls from now on. */
  token: string;

  /** It ties the calls to the stream, and numbered edits to each other. */
  readonly #client = crypto
    .getRandomValues(new Uint8Array(16))
    .reduce((name, byte) => name + byte.toString(16).padStart(2, '0'), '');
  #idle: Socket[] = [];
  readonly #lanes = new Map<string, { calls: number; waiting: (() => void)[] }>();

  constructor(private readonly address: ServerAddress) {
    this.token = address.token;
  }

  /** `body` runs once the call has begun. A call that it leaves unfinished is cancelled. */
  async call<T>(
    method: string,
    body: (socket: Socket) => Promise<T>,
    overrides?: Partial<CallHeader>,
  ): Promise<T> {
    const leave = await this.#takeTurn(method);
    let socket: Socket | undefined;
    try {
      const { url, world } = this.address;
      this.#idle = this.#idle.filter((idle) => idle.isIdle);
      socket = this.#idle.pop() ?? new Socket(url);
      await socket.begin({ method, world, token: this.token, client: this.#client, ...overrides });
      return await body(socket);
    } catch (thrown) {
      // Whatever broke this link has probably broken the others, which would be slow to show it.
      if (toRemoraError(thrown).code === 'unavailable') {
        for (const idle of this.#idle.splice(0)) idle.close();
      }
      throw thrown;
    } finally {
      if (socket?.isIdle) this.#idle.push(socket);
      else socket?.close();
      leave();
    }
  }

  async unary<In extends DescMessage, Out extends DescMessage>(
    method: Method<In, Out>,
    request: MessageInitShape<In>,
    overrides?: Partial<CallHeader>,
  ): Promise<MessageShape<Out>> {
    const bytes = encode(method.input, request);
    const answer = await this.call(method.name, (socket) => exchange(socket, bytes), overrides);
    return decode(method.output, answer);
  }

  /** Gives the function that ends the turn. */
  async #takeTurn(method: string): Promise<() => void> {
    const lane = this.#lanes.get(method) ?? { calls: 0, waiting: [] };
    this.#lanes.set(method, lane);
    if (++lane.calls > CALLS_OF_A_METHOD) await new Promise<void>((go) => lane.waiting.push(go));
    return () => {
      lane.calls--;
      lane.waiting.shift()?.();
    };
  }
}
