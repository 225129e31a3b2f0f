// The bar along the top, and the tools at the picture's side.
import type { JSX } from 'preact';
import { TOOL_NAMES } from '../controls/gizmo.js';
import { toggleMeter } from '../model/actions.js';
import { savePicture } from '../model/picture.js';
import { usePage, useVisit } from './context.js';
import { Icon, IconButton } from './icons.js';

const TOOL_KEYS = { translate: 'T', rotate: 'R', scale: 'X' };

function WorldChoice() {
  const { controls, open } = usePage();
  const { visit } = controls;
  const names = new Set([visit.world, ...(visit.worlds.value?.worlds.map((w) => w.name) ?? [])]);
  if (names.size === 1) return <span class="world">{visit.world}</span>;
  return (
    <select
      class="world"
      aria-label="World"
      value={visit.world}
      onFocus={() => visit.refreshWorlds()}
      onChange={({ currentTarget }) =>
        open({ world: currentTarget.value, token: visit.link.token })
      }
    >
      {[...names].sort().map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

function Status() {
  const { connected, trouble, scene, loaded, settled, upload } = useVisit();
  let status: { text: string; tone: string; share?: number };
  if (trouble.value) status = { text: 'Not connected', tone: 'bad' };
  else if (!connected.value) status = { text: 'Connecting', tone: 'busy' };
  else if (upload.value?.share === 1) status = { text: 'Reading the file', tone: 'busy' };
  else if (upload.value) status = { text: 'Sending', tone: 'busy', share: upload.value.share };
  else if (!scene.value || loaded.value < 1) {
    status = { text: 'Loading', tone: 'busy', share: scene.value ? loaded.value : 0 };
  } else if (!settled.value) status = { text: 'Light is settling', tone: 'busy' };
  else status = { text: 'Settled', tone: 'good' };

  const { text, tone, share } = status;
  return (
    <div class={`status ${tone}`}>
      <span role="status" aria-label="Progress">
        {text}
      </span>
      {share !== undefined && (
        <>
          <span aria-hidden="true">{Math.floor(share * 100)}%</span>
          <progress aria-label={text} value={share} />
        </>
      )}
    </div>
  );
}

function History() {
  const { editor, canEdit } = useVisit();
  const button = (icon: 'undo' | 'redo', label: string, keys: string, next?: string) => (
    <IconButton
      icon={icon}
      label={label}
      hint={next ? `${next}, ${keys}` : keys}
      disabled={!next || !canEdit.value}
      onClick={() => editor[icon]()}
    />
  );
  return (
    <>
      {button('undo', 'Undo', 'Ctrl+Z', editor.nextUndo.value)}
      {button('redo', 'Redo', 'Ctrl+Y', editor.nextRedo.value)}
      <span class="divider" />
    </>
  );
}

export function Toolbar(): JSX.Element {
  const visit = useVisit();
  const { isEditor, worlds, connected, dialog } = visit;
  const hasScene = visit.hasScene.value;
  return (
    <header class="toolbar">
      <h1>
        <img src="icon.svg" alt="" />
        <span>Remora</span>
      </h1>
      <WorldChoice />
      {worlds.value && !isEditor.value && <span class="badge">View only</span>}
      <Status />
      {isEditor.value && <History />}
      {hasScene && (
        <IconButton
          icon="picture"
          label="Save a picture"
          hint="P"
          onClick={() => savePicture(visit)}
        />
      )}
      <IconButton icon="help" label="Help" hint="?" onClick={() => (dialog.value = 'help')} />
      {hasScene && (
        <button
          type="button"
          class="primary share"
          title="Copy a link to this view"
          disabled={!connected.value}
          onClick={() => (dialog.value = 'share')}
        >
          <Icon name="link" />
          <span>Share</span>
        </button>
      )}
    </header>
  );
}

export function Tools(): JSX.Element | null {
  const { visit, navigation, gizmo } = usePage().controls;
  if (!visit.hasScene.value) return null;
  const { style } = navigation;
  const styleButton = (value: 'orbit' | 'walk', label: string) => (
    <IconButton
      icon={value}
      label={label}
      hint="O"
      pressed={style.value === value}
      onClick={() => (style.value = value)}
    />
  );
  return (
    <div class="tools">
      <div class="float" role="group" aria-label="Looking">
        {styleButton('orbit', 'Orbit')}
        {styleButton('walk', 'Walk')}
        <IconButton
          icon="meter"
          label="Light meter"
          hint="M"
          pressed={visit.metering.value}
          onClick={() => toggleMeter(visit)}
        />
      </div>
      {gizmo.tools.value.length > 0 && (
        <div class="float" role="group" aria-label="Handles">
          {gizmo.tools.value.map((tool) => (
            <IconButton
              key={tool}
              icon={tool}
              label={TOOL_NAMES[tool]}
              hint={TOOL_KEYS[tool]}
              pressed={gizmo.tool.value === tool}
              onClick={() => (visit.tool.value = tool)}
            />
          ))}
        </div>
      )}
    </div>
  );
}
