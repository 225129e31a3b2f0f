// A remora-server on free ports of loopback.
import { execFileSync, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defer, temporaryFolder, until, type Owner } from './owner.js';
import { run, start } from './programs.js';

/** An entry of the tokens file. It names all worlds by default. */
export interface Token {
  /** 16 characters or more. */
  secret: string;
  role: 'viewer' | 'contributor' | 'player' | 'editor';
  worlds?: readonly string[];
  subject?: string;
}

export interface ServerOptions {
  /** A path. By default the built-in scene. */
  scene?: string;
  /** Unless they say otherwise, the server has few and coarse cells, so that it settles soon. */
  flags?: readonly string[];
  /** Without them, everyone is an editor. `Server.remora` uses the first. */
  tokens?: readonly Token[];
  /** With a certificate of its own, which a page accepts with `ignoreHTTPSErrors`. */
  tls?: boolean;
  /** False leaves out `--web`. */
  web?: boolean;
}

const SMALL = { '--cell-size': '0.25', '--cells': '131072' };

export class Server {
  /** HOST:PORT, for gRPC. */
  address = '127.0.0.1:0';
  /** HOST:PORT, for the page and its sockets. */
  webAddress = '127.0.0.1:0';
  /** What it has written to stderr, over all its starts. */
  log = '';
  #child?: ChildProcess;

  private constructor(
    private options: ServerOptions,
    /** For a test's own files too, such as a cache. */
    readonly folder: string,
  ) {}

  static async start(owner: Owner, options: ServerOptions = {}): Promise<Server> {
    const server = new Server(options, temporaryFolder(owner));
    defer(owner, () => server.stop('SIGKILL'));
    if (options.tls) server.#makeCertificate();
    await server.restart();
    return server;
  }

  /** The page's address, which is also a client's `server`. */
  get url(): string {
    return `${this.options.tls ? 'https' : 'http'}://${this.webAddress}/`;
  }

  /** Stops it if it runs, and starts it on the same ports. `changes` replace its options. */
  async restart(changes: ServerOptions = {}): Promise<void> {
    await this.stop();
    this.options = { ...this.options, ...changes };
    const child = (this.#child = start('remora-server', this.#arguments()));
    let printed = '';
    let ended = false;
    child.stdout.on('data', (text: string) => (printed += text));
    child.stderr.on('data', (text: string) => (this.log += text));
    child.on('close', () => (ended = true));
    const find = (line: RegExp) =>
      until('the server listens', () => {
        if (ended) throw new Error(`the server did not start: ${this.log}`);
        return line.exec(printed)?.[1];
      });
    this.address = await find(/^listening on (\S+)\n/m);
    if (this.options.web !== false) this.webAddress = await find(/^page on https?:\/\/([^/]+)\//m);
  }

  /** SIGTERM lets it save its light. */
  async stop(signal: 'SIGTERM' | 'SIGKILL' = 'SIGTERM'): Promise<void> {
    const child = this.#child;
    if (!child || child.exitCode !== null || child.signalCode !== null) return;
    child.kill(signal);
    await once(child, 'exit');
  }

  /** Runs `remora COMMAND ADDRESS ARGS…`, and gives what it printed. */
  remora(command: string, ...args: string[]): Promise<string> {
    const { tls, tokens } = this.options;
    return run(
      'remora',
      [command, this.address, ...(tls ? ['--tls-ca', this.#path('cert.pem')] : []), ...args],
      { REMORA_TOKEN: tokens?.[0]?.secret },
    );
  }

  /** A link from `remora share`, which takes `--edit`, `--seconds S` and `--world W`. */
  async share(...args: string[]): Promise<string> {
    const printed = await this.remora('share', ...args);
    const link = /^https?:\S+/m.exec(printed)?.[0];
    if (!link) throw new Error(`remora share printed no link: ${printed}`);
    return link;
  }

  /** Rewrites the tokens file, which a running server takes within a second. */
  setTokens(tokens: readonly Token[]): void {
    this.options = { ...this.options, tokens };
    const entries = tokens.map((token) =>
      Object.entries({ worlds: ['*'], ...token }).map(([k, v]) => `${k} = ${JSON.stringify(v)}\n`),
    );
    const text = entries.map((lines) => `[[token]]\n${lines.join('')}`).join('\n');
    writeFileSync(this.#path('tokens.toml'), text, { mode: 0o600 });
  }

  #path(name: string): string {
    return join(this.folder, name);
  }

  #makeCertificate(): void {
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2
      -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1
      -keyout key.pem -out cert.pem`;
    execFileSync('openssl', request.split(/\s+/), { cwd: this.folder, stdio: 'pipe' });
  }

  #arguments(): string[] {
    const { scene, flags = [], tokens, tls, web } = this.options;
    if (tokens) this.setTokens(tokens);
    const isGiven = (flag: string) => flags.some((given) => given.split('=')[0] === flag);
    return [
      ...(scene ? [scene] : []),
      ...['--listen', this.address],
      ...(web === false ? [] : ['--web', this.webAddress]),
      ...(tokens ? ['--tokens', this.#path('tokens.toml')] : []),
      ...(tls ? ['--tls-cert', this.#path('cert.pem'), '--tls-key', this.#path('key.pem')] : []),
      ...Object.entries(SMALL).flatMap((pair) => (isGiven(pair[0]) ? [] : pair)),
      ...flags,
    ];
  }
}
