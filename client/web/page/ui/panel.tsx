// The panel at the side, which is a sheet at the bottom of a phone.
import type { JSX, TargetedKeyboardEvent } from 'preact';
import type { Tab } from '../model/visit.js';
import { useVisit } from './context.js';
import { IconButton } from './icons.js';
import { LightsTab } from './tabs/lights.js';
import { MaterialsTab } from './tabs/materials.js';
import { ObjectsTab } from './tabs/objects.js';
import { SkyTab } from './tabs/sky.js';
import { ViewTab } from './tabs/view.js';

const TABS: { id: Tab; label: string; Content: () => JSX.Element | null }[] = [
  { id: 'view', label: 'View', Content: ViewTab },
  { id: 'lights', label: 'Lights', Content: LightsTab },
  { id: 'objects', label: 'Objects', Content: ObjectsTab },
  { id: 'materials', label: 'Materials', Content: MaterialsTab },
  { id: 'sky', label: 'Sky', Content: SkyTab },
];

export function Panel(): JSX.Element | null {
  const { tab, panelOpen, isEditor, canEdit, hasScene } = useVisit();
  if (!hasScene.value) return null;
  const tabs = isEditor.value ? TABS : TABS.slice(0, 1);
  const at = Math.max(
    tabs.findIndex(({ id }) => id === tab.value),
    0,
  );
  const { id: current, Content } = tabs[at];
  const open = panelOpen.value;

  const show = (id: Tab) => {
    tab.value = id;
    panelOpen.value = true;
  };
  const step = ({ key, currentTarget }: TargetedKeyboardEvent<HTMLElement>) => {
    const by = +(key === 'ArrowRight') - +(key === 'ArrowLeft');
    if (by === 0) return;
    const next = (at + by + tabs.length) % tabs.length;
    show(tabs[next].id);
    currentTarget.querySelectorAll('button')[next].focus();
  };

  return (
    <aside class={`panel ${open ? 'open' : ''}`} aria-label="Panel">
      <header>
        <div role="tablist" onKeyDown={step}>
          {tabs.map(({ id, label }) => (
            <button
              key={id}
              id={`tab-${id}`}
              type="button"
              role="tab"
              aria-selected={id === current}
              tabIndex={id === current ? 0 : -1}
              onClick={() => show(id)}
            >
              {label}
            </button>
          ))}
        </div>
        <IconButton
          icon="fold"
          class="fold"
          label={open ? 'Fold the panel away' : 'Open the panel'}
          hint="H"
          onClick={() => (panelOpen.value = !open)}
        />
      </header>
      {open && (
        <div key={current} role="tabpanel" aria-labelledby={`tab-${current}`}>
          <fieldset disabled={current !== 'view' && !canEdit.value}>
            <Content />
          </fieldset>
        </div>
      )}
    </aside>
  );
}
