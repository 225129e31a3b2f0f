// Uses the page as a person does: by what it shows, and by the names of its controls.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after } from 'node:test';
import type { Locator, Page } from 'playwright-core';
import {
  fileOwner,
  launchBrowser,
  openPage,
  Server,
  temporaryFolder,
  until,
  type Owner,
  type PageOptions,
  type ServerOptions,
} from '../support/index.js';
import { roomGlb } from './page-scene.js';

export const EDITOR_SECRET = 'the-secret-of-an-editor';
/** The smallest window that has the panel at its side, and the picture's middle free. */
export const DESKTOP = { viewport: { width: 760, height: 420 }, deviceScaleFactor: 0.5 };
export const PHONE = {
  viewport: { width: 360, height: 640 },
  deviceScaleFactor: 0.5,
  isMobile: true,
  hasTouch: true,
};

export const browser = await launchBrowser(fileOwner(after));

/** A server with tokens, and by default the tiny room. */
export function serve(
  owner: Owner,
  options: ServerOptions & { glb?: Buffer } = {},
): Promise<Server> {
  const scene = join(temporaryFolder(owner), 'room.glb');
  writeFileSync(scene, options.glb ?? roomGlb());
  return Server.start(owner, {
    scene,
    tokens: [{ secret: EDITOR_SECRET, role: 'editor' }],
    ...options,
  });
}

export const fragmentOf = (url: string): URLSearchParams =>
  new URLSearchParams(new URL(url).hash.slice(1));

export class Person {
  constructor(readonly page: Page) {}

  /** It does not wait for the scene. */
  static async arrive(owner: Owner, url: string, options?: PageOptions): Promise<Person> {
    return new Person(
      await openPage(owner, browser, url, { ...DESKTOP, locale: 'en-GB', ...options }),
    );
  }

  static async open(owner: Owner, url: string, options?: PageOptions): Promise<Person> {
    const person = await Person.arrive(owner, url, options);
    await person.loaded();
    return person;
  }

  button(name: string): Locator {
    return this.page.getByRole('button', { name, exact: true });
  }

  option(name: string): Locator {
    return this.page
      .getByRole('option')
      .filter({ has: this.page.getByText(name, { exact: true }) });
  }

  field(name: string): Locator {
    return this.page.getByRole('textbox', { name, exact: true });
  }

  radio(name: string): Locator {
    return this.page.getByRole('radio', { name, exact: true });
  }

  sees(text: string | RegExp): Promise<void> {
    return this.page.getByText(text).first().waitFor();
  }

  status(text: RegExp): Promise<void> {
    return this.page.getByRole('status', { name: 'Progress' }).filter({ hasText: text }).waitFor();
  }

  loaded(): Promise<void> {
    return this.status(/settl/i);
  }

  async choose(tab: string, name?: string): Promise<void> {
    await this.page.getByRole('tab', { name: tab }).click();
    if (name) await this.option(name).click();
  }

  async enter(field: string, text: string): Promise<void> {
    await this.field(field).fill(text);
    await this.field(field).press('Enter');
  }

  /** Waits until a field holds this. */
  async reads(field: string, text: string): Promise<void> {
    await until(`${field} is ${text}`, async () => (await this.field(field).inputValue()) === text);
  }

  /** Position, forward, up and lens, once the address bar has ones that pass. */
  camera(passes: (numbers: number[]) => boolean = () => true): Promise<number[]> {
    return until(`the camera is where ${passes.toString()}`, () => {
      const numbers = fragmentOf(this.page.url()).get('camera')?.split(',').map(Number);
      return numbers && passes(numbers) ? numbers : undefined;
    });
  }

  async middle(of = this.page.locator('canvas')): Promise<{ x: number; y: number }> {
    const box = await until('it is laid out', () => of.boundingBox());
    return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  }

  async drag(from: { x: number; y: number }, dx: number, dy: number): Promise<void> {
    await this.page.mouse.move(from.x, from.y);
    await this.page.mouse.down();
    await this.page.mouse.move(from.x + dx, from.y + dy, { steps: 6 });
    await this.page.mouse.up();
  }

  /** What the screen shows a little under the picture's middle, clear of messages. From 0 to 255. */
  async color(): Promise<number[]> {
    const { x, y } = await this.middle();
    const png = await this.page.screenshot({
      clip: { x, y: y + 40, width: 4, height: 4 },
    });
    return this.page.evaluate(
      async (bytes) => {
        const context = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
        context?.drawImage(await createImageBitmap(new Blob([Uint8Array.from(bytes)])), 0, 0);
        return [...(context?.getImageData(0, 0, 1, 1).data ?? [])];
      },
      [...png],
    );
  }

  async seesTheRedCrate(): Promise<void> {
    await until('the crate is red', async () => {
      const [red, green] = await this.color();
      return red > 60 && red > 1.3 * green;
    });
  }

  async drop(name: string, bytes: Buffer): Promise<void> {
    const dataTransfer = await this.page.evaluateHandle(
      ([name, base64]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
        return transfer;
      },
      [name, bytes.toString('base64')],
    );
    await this.page.dispatchEvent('canvas', 'drop', { dataTransfer });
  }

  /** The link that the open Share dialog shows. */
  sharedLink(): Promise<string> {
    return until('there is a link', () => this.field('Link').inputValue());
  }
}
