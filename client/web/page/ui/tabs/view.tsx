// The tab for cameras, exposure and the scene's file.
import type { JSX, TargetedEvent } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { MathUtils } from 'three';
import { LENS_DEGREES, MAX_STOPS } from '../../model/link.js';
import { toPlain, unusedName } from '../../model/things.js';
import { offerFiles } from '../../model/upload.js';
import { usePage, useVisit } from '../context.js';
import { Slider, Switch } from '../fields.js';
import { Icon, IconButton } from '../icons.js';
import { List, type Row } from '../list.js';
import { Section } from '../section.js';
import { formatTime } from '../share.js';

function SaveCamera() {
  const { visit, navigation } = usePage().controls;
  const [typed, setTyped] = useState('');
  const views = navigation.views.value;
  const unused = unusedName('View', views);
  const name = typed.trim() || unused;

  const save = (event: Event) => {
    event.preventDefault();
    const here = navigation.viewpoint.peek();
    if (!here) return;
    const value = {
      name,
      positionM: toPlain(here.position),
      forward: toPlain(here.forward),
      up: toPlain(here.up),
      verticalFovRad: MathUtils.degToRad(here.lens),
    };
    void visit.editor.apply(`Save ${name}`, { case: 'saveCamera', value });
    navigation.goTo({ ...here, name });
    setTyped('');
  };
  return (
    <form class="row" onSubmit={save}>
      <input
        type="text"
        aria-label="Name for this view"
        placeholder={unused}
        value={typed}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
      <button title="Saves this view as a camera, for everyone" disabled={!visit.canEdit.value}>
        {views.some((view) => view.saved && view.name === name) ? 'Replace view' : 'Save view'}
      </button>
    </form>
  );
}

function Cameras() {
  const { visit, navigation } = usePage().controls;
  const views = navigation.views.value;
  const at = navigation.presentView.value;
  const { name = '', saved = false } = views[at] ?? {};
  const rows = views.map((view, id): Row => ({
    id,
    name: view.name || `Camera ${id + 1}`,
    icon: 'camera',
  }));
  const remove = () =>
    visit.editor.apply(`Remove ${name}`, { case: 'removeCamera', value: { name } });
  const removable = saved && visit.canEdit.value;
  return (
    <Section
      title="Cameras"
      actions={
        removable && <IconButton icon="remove" label="Remove this camera" onClick={remove} />
      }
    >
      <List
        label="Cameras"
        rows={rows}
        selected={at}
        onSelect={(id) => navigation.goTo(views[id])}
      />
      {visit.isEditor.value && <SaveCamera />}
      <Slider
        label="Lens"
        unit="°"
        step={1}
        {...LENS_DEGREES}
        value={Math.round(navigation.viewpoint.value?.lens ?? 0)}
        onChange={(degrees) => navigation.setLens(degrees)}
      />
    </Section>
  );
}

function Exposure() {
  const visit = useVisit();
  const { autoExposure, exposureStops } = visit.look.value;
  return (
    <Section title="Exposure">
      <Slider
        label="Brighten"
        unit="stops"
        min={-MAX_STOPS}
        max={MAX_STOPS}
        step={0.1}
        value={exposureStops}
        onChange={(exposureStops) => visit.setLook({ exposureStops })}
      />
      <Switch
        label="Automatic"
        hint="Switch it off to judge a change of brightness (L)"
        value={autoExposure}
        onChange={(autoExposure) => visit.setLook({ autoExposure })}
      />
    </Section>
  );
}

function SceneFile() {
  const visit = useVisit();
  const picker = useRef<HTMLInputElement>(null);
  const pick = ({ currentTarget }: TargetedEvent<HTMLInputElement>) => {
    void offerFiles(visit, Array.from(currentTarget.files ?? []));
    // Otherwise the same file can't be picked twice.
    currentTarget.value = '';
  };
  // No `accept`: iOS greys out the files of a type that it doesn't know.
  return (
    <Section title="Your own scene">
      <button type="button" disabled={!visit.canEdit.value} onClick={() => picker.current?.click()}>
        <Icon name="upload" />
        Open a .glb
      </button>
      <input ref={picker} type="file" hidden onChange={pick} />
    </Section>
  );
}

export function ViewTab(): JSX.Element {
  const { isEditor, worlds } = useVisit();
  const expiry = worlds.value?.expiresUnixS;
  return (
    <>
      <Cameras />
      <Exposure />
      {isEditor.value && <SceneFile />}
      {!!expiry && <p class="hint">Your link lasts until {formatTime(expiry)}.</p>}
    </>
  );
}
