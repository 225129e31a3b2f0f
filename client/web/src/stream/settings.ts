// A client's options, checked and completed. No error repeats an address, which may hold a token.
import type { ClientOptions } from '../types.js';
import { refuse } from './errors.js';

export interface ServerAddress {
  /** Of the WebSocket. It has no token. */
  url: string;
  world: string;
  token: string;
}

export interface Settings {
  source: { server: ServerAddress } | { file: string | Blob };
  tableSlots: number;
  /** The most cells to hold. */
  tableCells: number;
  /** Zero without reflections. */
  probeSlots: number;
  bytesPerSecond: number;
  followScene: boolean;
}

/** The share of a table's slots that cells may fill. With more, its buckets overflow. */
const TABLE_LOAD = 3 / 4;
/** The protocol's least. */
const MIN_TABLE_CELLS = 4096;
/** As much as a server takes in a call's header. */
export const MAX_TOKEN_LENGTH = 8192;

const TYPES: Record<keyof ClientOptions, string | undefined> = {
  server: undefined,
  file: undefined,
  world: 'string',
  token: 'string',
  tableSlots: 'number',
  bytesPerSecond: 'number',
  probeSlots: 'number',
  reflections: 'boolean',
  followScene: 'boolean',
};

function checkTypes(options: ClientOptions): void {
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(TYPES, name)) refuse(`there is no option "${name}"`);
    const type = TYPES[name as keyof ClientOptions];
    if (type && value !== undefined && typeof value !== type) refuse(`${name} must be a ${type}`);
  }
}

function wholeNumber(name: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  return refuse(`${name} must be a whole number from ${least} to ${most}, not ${value}`);
}

export function checkToken(token: string): string {
  if (typeof token === 'string' && token.length <= MAX_TOKEN_LENGTH) return token;
  return refuse(`a token is a string of ${MAX_TOKEN_LENGTH} characters at most`);
}

function parseUrl(address: unknown, base: string | undefined): URL | undefined {
  if (!(address instanceof URL) && (typeof address !== 'string' || !address)) return undefined;
  try {
    return new URL(address, base);
  } catch {
    return undefined;
  }
}

function readServer({ server, world, token }: ClientOptions, base?: string): ServerAddress {
  // Against a base, "gpu.example.com" would pass for a path on the page's own host.
  const url = parseUrl(server, /^[./]/.test(String(server)) ? base : undefined);
  if (!url || !/^(http|ws)s?:$/.test(url.protocol)) {
    refuse('server must be an address that starts with http://, https://, ws:// or wss://');
  }
  if (url.username || url.password) refuse("server can't hold a user or a password: give a token");
  const link = new URLSearchParams(url.hash.slice(1));
  world ??= link.get('world') ?? 'default';
  if (!/^[a-z0-9_-]{1,63}$/.test(world)) {
    refuse("a world's name is 1 to 63 of a-z, 0-9, - and _");
  }
  const ending = url.protocol.startsWith('ws') ? /\/(ws)?$/ : /\/([^/]*\.html)?$/;
  return {
    url: `${url.protocol.replace('http', 'ws')}//${url.host}${url.pathname.replace(ending, '')}/ws`,
    world,
    token: checkToken(token ?? link.get('token') ?? ''),
  };
}

function readFile(file: ClientOptions['file'], base?: string): string | Blob {
  if (file instanceof Blob) return file;
  return parseUrl(file, base)?.href ?? refuse('file must be an address or a Blob');
}

/** `base` is the page's address, which a worker does not know. */
export function readOptions(options: ClientOptions, base?: string): Settings {
  if (typeof options !== 'object' || !options || !options.server === !options.file) {
    refuse('a client needs one of the options server and file');
  }
  checkTypes(options);
  const { tableSlots = 2 ** 19, probeSlots = 256, bytesPerSecond = 384_000 } = options;
  if (!Number.isInteger(Math.log2(wholeNumber('tableSlots', tableSlots, 2 ** 10, 2 ** 22)))) {
    refuse(`tableSlots must be a power of two, not ${tableSlots}`);
  }
  wholeNumber('probeSlots', probeSlots, 16, 4096);
  return {
    source: options.server
      ? { server: readServer(options, base) }
      : { file: readFile(options.file, base) },
    tableSlots,
    tableCells: Math.max(tableSlots * TABLE_LOAD, MIN_TABLE_CELLS),
    probeSlots: options.reflections ? probeSlots : 0,
    bytesPerSecond: wholeNumber('bytesPerSecond', bytesPerSecond, 1000, 2 ** 32 - 1),
    followScene: options.followScene ?? false,
  };
}
