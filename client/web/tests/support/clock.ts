// Timers that a test moves on by hand. Node 18's own mock loses timers when one is cleared.
import { install } from '@sinonjs/fake-timers';
import { defer, type Owner } from './owner.js';

/** Gives the function that lets so many milliseconds pass. */
export function fakeTimers(owner: Owner): (ms: number) => void {
  const clock = install({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] });
  defer(owner, () => clock.uninstall());
  return (ms) => void clock.tick(ms);
}
