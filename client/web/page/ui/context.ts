// How components reach the visit that they belong to.
import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Controls } from '../controls/controls.js';
import type { Link } from '../model/link.js';
import type { Visit } from '../model/visit.js';

export interface Page {
  controls: Controls;
  /** Ends this visit and begins another. */
  open: (link: Link) => void;
}

export const PageContext = createContext<Page | undefined>(undefined);

export function usePage(): Page {
  const page = useContext(PageContext);
  if (!page) throw new Error('this component needs a visit');
  return page;
}

export const useVisit = (): Visit => usePage().controls.visit;
