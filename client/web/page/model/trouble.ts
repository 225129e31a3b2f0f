// Why the page has no connection, in an artist's words.
import type { RemoraError } from '../../src/types.js';
import type { Link } from './link.js';
import { reasonOf } from './notices.js';

export interface Trouble {
  title: string;
  text: string;
  /** What helps: to wait, another link, or another world. */
  remedy: 'wait' | 'link' | 'world';
}

/** `wasIn` says whether this link has worked on this page. */
export function explain(error: RemoraError, link: Link, wasIn: boolean): Trouble {
  const ask = 'Ask whoever sent it for a new one, and open it or paste it here.';
  switch (error.code) {
    case 'unauthenticated':
      if (!link.token) {
        const text = 'Ask whoever runs this server for one, and open it or paste it here.';
        return { title: 'You need a link to come in', text, remedy: 'link' };
      }
      return error.message.includes('expired')
        ? { title: 'This link has expired', text: ask, remedy: 'link' }
        : { title: 'The server does not accept this link', text: ask, remedy: 'link' };
    case 'permission-denied':
      return {
        title: 'This link is for another world',
        text: 'It does not open this one.',
        remedy: 'world',
      };
    case 'not-found':
      return {
        title: wasIn ? 'This world was removed' : 'The server has no such world',
        text: 'The page goes on by itself if a world of this name appears.',
        remedy: 'world',
      };
    case 'unavailable':
    case 'deadline-exceeded':
      return {
        title: wasIn ? 'The server is gone' : 'The server does not answer',
        text: 'The page reconnects by itself.',
        remedy: 'wait',
      };
    default:
      return { title: 'The server turned the page away', text: reasonOf(error), remedy: 'wait' };
  }
}
