// Short messages that lie over the picture.
import { signal } from '@preact/signals';

/** How long good news stays. Longer covers the picture, and shorter can't be read. */
const NEWS_MS = 5000;
/** More would cover a phone's picture. */
const MAX_NOTICES = 3;

export interface Notice {
  kind: 'news' | 'warning' | 'error';
  text: string;
  details?: readonly string[];
}

export const notices = signal<readonly Notice[]>([]);

export function dismiss(notice: Notice): void {
  notices.value = notices.peek().filter((other) => other !== notice);
}

/** Warnings and errors stay until they are dismissed or pushed out. */
export function notify(kind: Notice['kind'], text: string, details?: readonly string[]): void {
  const notice = { kind, text, details };
  const others = notices.peek().filter((other) => other.kind !== 'news' && other.text !== text);
  notices.value = [...others, notice].slice(-MAX_NOTICES);
  if (kind === 'news') setTimeout(() => dismiss(notice), NEWS_MS);
}

/** An error's message as a sentence. */
export function reasonOf(error: unknown): string {
  const text = error instanceof Error ? error.message : String(error);
  return text
    .replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))
    .replace(/\.?$/, '.');
}

/** Says what failed, and why. */
export function complain(what: string, error: unknown): void {
  notify('error', what, [reasonOf(error)]);
}
