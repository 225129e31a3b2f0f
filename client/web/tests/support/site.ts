// A static host on loopback, for a test's page and for files that are read by ranges.
import { build } from 'esbuild';
import { readFileSync, statSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { basename, extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { listen } from './listen.js';
import type { Owner } from './owner.js';

export interface SiteOptions {
  /**
   * A TypeScript module, as `new URL('./x.page.ts', import.meta.url)`. The page at `/` runs it,
   * bundled with the library and its worker, and has its exports in `globalThis.entry`.
   */
  entry?: URL;
  /** By their paths on the site, such as "/a.remora": bytes, or the path of a file. */
  files?: Record<string, string | Uint8Array>;
  /** Serves all that is in this folder as well. */
  folder?: string;
}

export interface SiteRequest {
  method: string;
  path: string;
  range?: string;
  status: number;
  /** Of the body. */
  bytes: number;
}

const WORKER = fileURLToPath(new URL('../../src/worker.ts', import.meta.url));
const PAGE = `<!doctype html><meta charset="utf-8"><title>Test</title><link rel="icon" href="data:,">
<body style="margin: 0"><script type="module">globalThis.entry = await import('./entry.js')</script>`;
const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
};

async function bundle(entry: URL): Promise<[string, Uint8Array][]> {
  const { outputFiles } = await build({
    entryPoints: { entry: fileURLToPath(entry), worker: WORKER },
    bundle: true,
    format: 'esm',
    target: 'es2022',
    outdir: '/',
    write: false,
  });
  return outputFiles.map((file) => [`/${basename(file.path)}`, file.contents]);
}

/** The bytes from `start` up to `end` that a Range header asks for, if it asks for one range. */
function parseRange(header: string | undefined, size: number) {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? '') ?? [];
  if (first) return { start: Number(first), end: last ? Math.min(Number(last) + 1, size) : size };
  return last ? { start: Math.max(size - Number(last), 0), end: size } : undefined;
}

export class Site {
  /** Such as "http://127.0.0.1:4711", for `--web-origin`. */
  origin = '';
  /** By path. A test may change them. */
  readonly files = new Map<string, Uint8Array>();
  readonly requests: SiteRequest[] = [];
  /** False ignores Range headers, as some hosts do. */
  ranges = true;
  /** Sees each request first, and returns true if it has answered it. */
  intercept?: (request: IncomingMessage, response: ServerResponse) => boolean;

  private constructor(private readonly folder: string | undefined) {}

  static async start(owner: Owner, { entry, files = {}, folder }: SiteOptions): Promise<Site> {
    const site = new Site(folder);
    if (entry) {
      site.files.set('/index.html', Buffer.from(PAGE));
      for (const [path, bytes] of await bundle(entry)) site.files.set(path, bytes);
    }
    for (const [path, file] of Object.entries(files)) {
      site.files.set(path, typeof file === 'string' ? readFileSync(file) : file);
    }
    const server = createServer((request, response) => {
      if (!site.intercept?.(request, response)) site.#answer(request, response);
    });
    site.origin = `http://${await listen(owner, server)}`;
    return site;
  }

  get url(): string {
    return `${this.origin}/`;
  }

  bytesSent(path: string): number {
    return this.requests.reduce((sum, sent) => sum + (sent.path === path ? sent.bytes : 0), 0);
  }

  #find(path: string): Uint8Array | undefined {
    const onDisk = this.folder && join(this.folder, path);
    const isFile = onDisk && statSync(onDisk, { throwIfNoEntry: false })?.isFile();
    return this.files.get(path) ?? (isFile ? readFileSync(onDisk) : undefined);
  }

  #answer({ method = 'GET', url = '/', headers }: IncomingMessage, response: ServerResponse): void {
    const path = new URL(url, this.origin).pathname.replace(/\/$/, '/index.html');
    const send = (status: number, body: Uint8Array = new Uint8Array()) => {
      const bytes = method === 'HEAD' ? 0 : body.length;
      this.requests.push({ method, path, range: headers.range, status, bytes });
      response.writeHead(status, { 'content-length': body.length }).end(body);
    };
    const file = this.#find(path);
    if (!file) return send(404);
    response.setHeader('content-type', TYPES[extname(path)] ?? 'application/octet-stream');
    response.setHeader('cache-control', 'no-store');
    if (this.ranges) response.setHeader('accept-ranges', 'bytes');
    const range = this.ranges && parseRange(headers.range, file.length);
    if (!range) return send(200, file);
    const { start, end } = range;
    const span = start < end ? `${start}-${end - 1}` : '*';
    response.setHeader('content-range', `bytes ${span}/${file.length}`);
    return start < end ? send(206, file.subarray(start, end)) : send(416);
  }
}
