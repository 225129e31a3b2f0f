// Opens the link's world, and lays the page out around its picture.
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Controls } from '../controls/controls.js';
import { showLink, takeLink, type Link } from '../model/link.js';
import { notices, reasonOf } from '../model/notices.js';
import { Visit } from '../model/visit.js';
import { PageContext, usePage, type Page } from './context.js';
import { Dialogs } from './dialogs.js';
import { DropZone } from './drop.js';
import { Messages } from './messages.js';
import { Modes } from './modes.js';
import { Panel } from './panel.js';
import { Pins } from './pins.js';
import { Stick } from './stick.js';
import { Toolbar, Tools } from './toolbar.js';

function NoPicture({ reason }: { reason: string }) {
  return (
    <section class="card alone" role="alert">
      <h2>This browser can’t draw the picture</h2>
      <p>
        The page needs WebGL 2. Switch on hardware acceleration in the browser’s settings, or open
        the link in a recent Chrome, Edge, Firefox or Safari.
      </p>
      <p class="hint">{reason}</p>
      <button type="button" class="primary" onClick={() => location.reload()}>
        Try again
      </button>
    </section>
  );
}

/** A link that names no world leads to the first, on a server that has none called "default". */
function FirstWorld() {
  const { controls, open } = usePage();
  const { link, world, worlds } = controls.visit;
  const names = worlds.value?.worlds.map(({ name }) => name) ?? [];
  const other = link.world || names.includes(world) ? undefined : names.at(0);
  useEffect(() => void (other && open({ ...link, world: other })), [other]);
  return null;
}

function World({ link, open }: { link: Link; open: Page['open'] }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [page, setPage] = useState<Page>();
  // `:focus-visible` would also frame the picture when a mouse's user starts to walk.
  const [tabbedTo, setTabbedTo] = useState(false);
  const [failure, setFailure] = useState<string>();

  useLayoutEffect(() => {
    if (!canvas.current) return undefined;
    let visit: Visit | undefined;
    try {
      visit = new Visit(canvas.current, link);
      document.title = `${visit.world} · Remora`;
      setPage({ controls: new Controls(visit), open });
    } catch (error) {
      setFailure(reasonOf(error));
    }
    return () => visit?.close();
  }, []);

  useLayoutEffect(() => {
    const follow = () => {
      const next = takeLink();
      const visit = page?.controls.visit;
      const same = next.token === link.token && (next.world ?? 'default') === visit?.world;
      if (same) page?.controls.show(next);
      else open(next);
    };
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, [page]);

  if (failure) return <NoPicture reason={failure} />;
  return (
    <PageContext.Provider value={page}>
      <div class="page">
        {page && <Toolbar />}
        <main class="picture">
          <canvas
            ref={canvas}
            tabIndex={0}
            role="application"
            onFocus={({ currentTarget }) => setTabbedTo(currentTarget.matches(':focus-visible'))}
            onBlur={() => setTabbedTo(false)}
            onPointerDown={() => setTabbedTo(false)}
            aria-label="The scene. W, A, S and D move, the arrows turn, and a question mark lists all keys."
          />
          {tabbedTo && <div class="focus-frame" />}
          {page && (
            <>
              <Pins />
              <Tools />
              <Modes />
              <Stick />
              <Messages />
            </>
          )}
        </main>
        {page && (
          <>
            <Panel />
            <DropZone />
            <Dialogs />
            <FirstWorld />
          </>
        )}
      </div>
    </PageContext.Provider>
  );
}

export function App({ first }: { first: Link }): JSX.Element {
  // Each visit gets a canvas of its own, and so a fresh WebGL context.
  const [{ link, key }, setVisit] = useState({ link: first, key: 0 });
  const open = (next: Link) => {
    showLink(next);
    notices.value = [];
    setVisit((last) => ({ link: next, key: last.key + 1 }));
  };
  return <World key={key} link={link} open={open} />;
}
