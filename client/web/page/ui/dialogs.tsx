// The dialog that is open, if one is.
import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { replaceScene } from '../model/upload.js';
import { useVisit } from './context.js';
import { Help } from './help.js';
import { IconButton } from './icons.js';
import { Share } from './share.js';

type Content = (close: () => void) => ComponentChildren;

/** The browser keeps the focus inside, closes it on Esc, and hands the focus back. */
function Dialog({ title, wide, children }: { title: string; wide?: boolean; children: Content }) {
  const { dialog } = useVisit();
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const close = () => element.current?.close();
  useLayoutEffect(() => element.current?.showModal(), []);
  return (
    <dialog
      ref={element}
      class={wide ? 'wide' : ''}
      aria-labelledby={titleId}
      onClose={() => (dialog.value = undefined)}
      onPointerDown={({ target }) => target === element.current && close()}
    >
      <div class="card">
        <header>
          <h2 id={titleId}>{title}</h2>
          <IconButton icon="close" label="Close" onClick={close} />
        </header>
        {children(close)}
      </div>
    </dialog>
  );
}

function Replace({ file, close }: { file: File; close: () => void }) {
  const visit = useVisit();
  const replace = () => {
    close();
    void replaceScene(visit, file);
  };
  return (
    <>
      <p>
        <strong>{file.name}</strong> takes the place of the scene in <strong>{visit.world}</strong>,
        for everyone who has it open. Undo can’t bring the old scene back.
      </p>
      <div class="row end">
        <button type="button" onClick={close}>
          Cancel
        </button>
        <button type="button" class="primary" onClick={replace}>
          Replace the scene
        </button>
      </div>
    </>
  );
}

export function Dialogs(): JSX.Element | null {
  const open = useVisit().dialog.value;
  if (!open) return null;
  if (open === 'help') {
    return (
      <Dialog key={open} title="Mouse, touch and keys" wide>
        {() => <Help />}
      </Dialog>
    );
  }
  if (open === 'share') {
    return (
      <Dialog key={open} title="Share this view">
        {() => <Share />}
      </Dialog>
    );
  }
  return (
    <Dialog key={open} title="Replace the scene?">
      {(close) => <Replace file={open.file} close={close} />}
    </Dialog>
  );
}
