// What a link says, and where the page keeps it. All of it is in the fragment, which browsers send
// to no server.
import { Vector3 } from 'three';
import { MAX_TOKEN_LENGTH } from '../../src/stream/settings.js';
import type { Look, Mode } from '../stage/stage.js';

export const MODES: readonly Mode[] = ['lit', 'indirect', 'direct', 'cells', 'lux'];
export const MAX_STOPS = 6;
export const LENS_DEGREES = { min: 5, max: 140 };
/** Far beyond both starlight and the sun's disc. */
const MAX_EV = 40;
/** Further out, in metres, a 32-bit float can't tell one kilometre from the next. */
const MAX_COORDINATE = 1e10;

export interface Viewpoint {
  position: Vector3;
  forward: Vector3;
  up: Vector3;
  /** The field of view across the picture's shorter side, in degrees. */
  lens: number;
}

export interface Link {
  world?: string;
  token?: string;
  viewpoint?: Viewpoint;
  look?: Partial<Pick<Look, 'mode' | 'exposureStops'>>;
  /** A locked exposure value. */
  ev?: number;
}

function readNumbers(text: string | null, count: number): number[] | undefined {
  const numbers = text?.split(',').map((part) => (part.trim() === '' ? NaN : Number(part)));
  const valid = numbers?.length === count && numbers.every((n) => Math.abs(n) < MAX_COORDINATE);
  return valid ? numbers : undefined;
}

function readViewpoint(text: string | null): Viewpoint | undefined {
  const numbers = readNumbers(text, 10);
  if (!numbers) return undefined;
  const [position, forward, up] = [0, 3, 6].map((at) => new Vector3().fromArray(numbers, at));
  const lens = numbers[9];
  if (forward.lengthSq() === 0 || lens < LENS_DEGREES.min || lens > LENS_DEGREES.max) {
    return undefined;
  }
  return { position, forward: forward.normalize(), up, lens };
}

/** Reads a fragment, with or without its "#". It leaves out what makes no sense. */
export function parseLink(fragment: string): Link {
  const fields = new URLSearchParams(fragment.replace(/^#/, ''));
  const look: Link['look'] = {};
  const mode = MODES.find((known) => known === fields.get('mode'));
  if (mode) look.mode = mode;
  const [stops] = readNumbers(fields.get('stops'), 1) ?? [];
  if (Math.abs(stops) <= MAX_STOPS) look.exposureStops = stops;
  const [ev] = readNumbers(fields.get('ev'), 1) ?? [];
  return {
    world: fields.get('world')?.match(/^[a-z0-9_-]{1,63}$/)?.[0],
    // Cut to what a client takes, a longer token is refused like any wrong one.
    token: fields.get('token')?.slice(0, MAX_TOKEN_LENGTH) || undefined,
    viewpoint: readViewpoint(fields.get('camera')),
    look,
    ev: Math.abs(ev) <= MAX_EV ? ev : undefined,
  };
}

const writeNumbers = (...numbers: number[]) => numbers.map((n) => +n.toFixed(4)).join();

/** The fragment, with its "#". */
export function formatLink({ world, token, viewpoint, look, ev }: Link): string {
  const fields = new URLSearchParams();
  if (world) fields.set('world', world);
  if (token) fields.set('token', token);
  if (viewpoint) {
    const { position, forward, up, lens } = viewpoint;
    fields.set('camera', writeNumbers(...position, ...forward, ...up, lens));
  }
  if (look?.mode && look.mode !== 'lit') fields.set('mode', look.mode);
  if (ev !== undefined) fields.set('ev', writeNumbers(ev));
  if (look?.exposureStops) fields.set('stops', writeNumbers(look.exposureStops));
  return `#${fields.toString().replaceAll('%2C', ',')}`;
}

/** Puts a link in the address bar, without its token. */
export function showLink(link: Link): void {
  history.replaceState(null, '', formatLink({ ...link, token: undefined }));
}

/** Moves the address bar's token into the tab's storage. A link without one gets the last. */
export function takeLink(): Link {
  const link = parseLink(location.hash);
  showLink(link);
  // Servers under different prefixes of one host share a storage.
  const key = `remora-token:${location.pathname}`;
  try {
    if (link.token) sessionStorage.setItem(key, link.token);
    link.token ??= sessionStorage.getItem(key) ?? undefined;
  } catch {
    // The browser forbids storage, so the link lasts until a reload.
  }
  return link;
}
