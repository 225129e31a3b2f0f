// A headless Chromium with WebGL 2 and WebGPU.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import {
  chromium,
  type Browser,
  type BrowserContextOptions,
  type JSHandle,
  type Page,
} from 'playwright-core';
import { defer, PATIENCE_MS, type Owner } from './owner.js';

/** Both APIs on the CPU. REMORA_CHROMIUM_FLAGS replaces these, to run on a real GPU. */
const SWIFTSHADER = `--use-angle=swiftshader --enable-unsafe-swiftshader --enable-unsafe-webgpu
  --use-webgpu-adapter=swiftshader --enable-features=Vulkan --use-vulkan=swiftshader`;

/** What the browser itself logs when a server is gone or refuses. A page can't prevent it. */
export const NETWORK_ERRORS = /^WebSocket connection to |^Failed to load resource/;

export interface PageOptions extends BrowserContextOptions {
  /** Errors in the console that don't fail the test, such as `NETWORK_ERRORS`. */
  allowErrors?: RegExp;
}

function findChromium(): string {
  const found =
    process.env.REMORA_CHROMIUM ??
    (process.env.PATH ?? '')
      .split(delimiter)
      .flatMap((folder) => ['chromium', 'chromium-browser', 'chrome'].map((n) => join(folder, n)))
      .find(existsSync);
  if (!found)
    throw new Error('there is no chromium on the PATH: install it, or set REMORA_CHROMIUM');
  return found;
}

export async function launchBrowser(owner: Owner, flags: readonly string[] = []): Promise<Browser> {
  const gpuFlags = (process.env.REMORA_CHROMIUM_FLAGS ?? SWIFTSHADER).split(/\s+/).filter(Boolean);
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: [...gpuFlags, '--disable-quic', '--no-proxy-server', ...flags],
  });
  defer(owner, () => browser.close());
  return browser;
}

/** A page with storage of its own. An uncaught error or a `console.error` fails its owner. */
export async function openPage(
  owner: Owner,
  browser: Browser,
  url: string,
  { allowErrors, ...options }: PageOptions = {},
): Promise<Page> {
  const context = await browser.newContext({ viewport: { width: 320, height: 240 }, ...options });
  const errors: string[] = [];
  defer(owner, async () => {
    await context.close();
    assert.deepEqual(errors, [], `the page had errors:\n${errors.join('\n')}`);
  });
  context.setDefaultTimeout(PATIENCE_MS);
  // tsx wraps named functions in this call, also those that `evaluate` sends to the page.
  await context.addInitScript('globalThis.__name = (target) => target');
  const page = await context.newPage();
  page.on('pageerror', (error) => errors.push(error.stack ?? error.message));
  page.on('crash', () => errors.push('the page crashed'));
  page.on('console', (message) => {
    const text = message.text();
    if (message.type() === 'error' && !allowErrors?.test(text)) errors.push(text);
  });
  await page.goto(url);
  return page;
}

/**
 * The exports of a `Site`'s entry:
 *
 *     const entry = await entryOf<typeof import('./x.page.js')>(page);
 *     await entry.evaluate((x, arg) => x.measure(arg), arg);
 */
export async function entryOf<Exports>(page: Page): Promise<JSHandle<Exports>> {
  return page.evaluateHandle<Exports>(`import('./entry.js')`) as Promise<JSHandle<Exports>>;
}
