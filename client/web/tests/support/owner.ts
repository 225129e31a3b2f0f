// Everything that a test starts has an owner, which stops it whether the test passes or fails.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** A test's context `t`, or what `fileOwner` or `withOwner` gives. */
export interface Owner {
  after(cleanUp: () => Promise<void>): void;
}

/** How long a test waits for a condition. It only bounds a failure, so it suits a busy machine. */
export const PATIENCE_MS = 120_000;

type CleanUp = () => unknown;
const cleanUps = new WeakMap<Owner, CleanUp[]>();

/** Runs all, the last first, even if some fail. */
async function unwind(stack: CleanUp[]): Promise<void> {
  const errors: unknown[] = [];
  for (let cleanUp; (cleanUp = stack.pop());) {
    try {
      await cleanUp();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors[0];
}

export function defer(owner: Owner, cleanUp: CleanUp): void {
  const stack = cleanUps.get(owner) ?? [];
  if (!cleanUps.has(owner)) owner.after(() => unwind(stack));
  cleanUps.set(owner, stack);
  stack.push(cleanUp);
}

/** For what a file's tests share. Call it at the top of the file, with node:test's `after`. */
export function fileOwner(after: Owner['after']): Owner {
  const owner = { after };
  defer(owner, () => undefined); // Later, `after` would belong to the test that is running.
  return owner;
}

/** For programs that are not tests. */
export async function withOwner<T>(body: (owner: Owner) => Promise<T>): Promise<T> {
  let cleanUp: CleanUp | undefined;
  try {
    return await body({ after: (given) => (cleanUp = given) });
  } finally {
    await cleanUp?.();
  }
}

export function temporaryFolder(owner: Owner): string {
  const folder = mkdtempSync(join(tmpdir(), 'remora-web-'));
  defer(owner, () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Polls until `check` gives something truthy, and returns that. */
export async function until<T>(what: string, check: () => T | Promise<T>): Promise<NonNullable<T>> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const value = await check();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await sleep(25);
  }
}
