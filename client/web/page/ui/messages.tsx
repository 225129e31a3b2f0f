// What the page has to say: trouble with the connection, hints and notices.
import { useComputed } from '@preact/signals';
import type { JSX, TargetedSubmitEvent } from 'preact';
import { useState } from 'preact/hooks';
import { addSky } from '../model/actions.js';
import { parseLink } from '../model/link.js';
import { dismiss, notices, reasonOf, type Notice } from '../model/notices.js';
import { isUnlit } from '../model/things.js';
import type { Trouble } from '../model/trouble.js';
import { usePage, useVisit } from './context.js';
import { IconButton } from './icons.js';

function PasteLink() {
  const [refusal, setRefusal] = useState('');
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    const text = event.currentTarget.querySelector('input')?.value.trim() ?? '';
    const fragment = text.slice(text.indexOf('#') + 1);
    const host = /^https?:\/\/([^/#]+)/i.exec(text)?.[1].toLowerCase() ?? location.host;
    if (!parseLink(fragment).token) {
      setRefusal('That is not a whole link. Copy all of it, including the part after the #.');
    } else if (host !== location.host) {
      // This server must not get another's token.
      setRefusal('That link has another address. Paste it into the browser’s address bar.');
    } else {
      // Only the fragment counts, so no text can send the page elsewhere.
      location.replace(`#${fragment}`);
    }
  };
  return (
    <form onSubmit={submit}>
      <div class="row">
        <input
          type="text"
          aria-label="New link"
          placeholder="Paste a link"
          autocomplete="off"
          spellcheck={false}
        />
        <button class="primary">Open</button>
      </div>
      {refusal && <p class="refusal">{refusal}</p>}
    </form>
  );
}

function OtherWorlds() {
  const { controls, open } = usePage();
  const { worlds, world, link } = controls.visit;
  const others = worlds.value?.worlds.filter(({ name }) => name !== world) ?? [];
  if (others.length === 0) return <PasteLink />;
  return (
    <div class="row wrap">
      {others.map(({ name }) => (
        <button key={name} type="button" onClick={() => open({ world: name, token: link.token })}>
          Open {name}
        </button>
      ))}
    </div>
  );
}

function TroubleCard({ title, text, remedy }: Trouble) {
  return (
    <section class="card">
      <h2>{title}</h2>
      <p>{text}</p>
      {remedy === 'link' && <PasteLink />}
      {remedy === 'world' && <OtherWorlds />}
    </section>
  );
}

function Hints() {
  const visit = useVisit();
  const { scene, canEdit, metering, meters, stageError } = visit;
  const unlit = useComputed(() => !!scene.value && isUnlit(scene.value)).value;
  const empty = useComputed(() => scene.value?.nodes.length === 0).value;
  if (stageError.value) {
    return (
      <section class="card">
        <h2>The picture is not up to date</h2>
        <p>{reasonOf(stageError.value)} The page goes on trying.</p>
      </section>
    );
  }
  if (metering.value) {
    return meters.value.length > 0 ? null : (
      <p class="notice">Point at a surface to measure its light.</p>
    );
  }
  if (empty) {
    return (
      <section class="card">
        <h2>This world is empty</h2>
        <p>
          {canEdit.value ? 'Drop a .glb here to light it.' : 'It shows a scene once one is sent.'}
        </p>
      </section>
    );
  }
  if (!unlit) return null;
  return (
    <section class="card">
      <h2>Nothing lights this scene</h2>
      <p>It has no light that is on, and its sky is black.</p>
      {canEdit.value && (
        <button type="button" class="primary" onClick={() => addSky(visit)}>
          Add a sky
        </button>
      )}
    </section>
  );
}

function NoticeCard({ notice }: { notice: Notice }) {
  return (
    <div class={`notice ${notice.kind}`}>
      <div>
        <strong>{notice.text}</strong>
        {notice.details?.map((line, i) => (
          <p key={i}>{line}</p>
        ))}
      </div>
      {notice.kind !== 'news' && (
        <IconButton icon="close" label="Dismiss" onClick={() => dismiss(notice)} />
      )}
    </div>
  );
}

export function Messages(): JSX.Element {
  const trouble = useVisit().trouble.value;
  // Screen readers announce what enters a region, so the regions themselves are always there.
  return (
    <div class="messages">
      <div role="alert">{trouble && <TroubleCard {...trouble} />}</div>
      <div role="log" aria-label="Messages">
        {!trouble && <Hints />}
        {notices.value.map((notice) => (
          <NoticeCard key={notice} notice={notice} />
        ))}
      </div>
    </div>
  );
}
