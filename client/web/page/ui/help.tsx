// The help card. controls/keys.ts gives these keys their meaning.
import { Fragment, type JSX } from 'preact';
import { useVisit } from './context.js';

/** Keys that have a space between them are drawn one by one. */
type Topic = { title: string; keys?: boolean; editing?: boolean; rows: [string, string][] };

const TOPICS: Topic[] = [
  {
    title: 'Mouse and touch',
    rows: [
      ['Drag', 'Orbit, or look around'],
      ['Right-drag', 'Pan. Or use two fingers'],
      ['Wheel, pinch', 'Move closer'],
      ['Thumb stick', 'Walk, on a touch screen'],
      ['Shift+click', 'Add another light meter'],
    ],
  },
  {
    title: 'Moving',
    keys: true,
    rows: [
      ['W A S D', 'Move. Shift is faster'],
      ['Q E', 'Down, up'],
      ['← ↑ → ↓', 'Turn'],
      ['O', 'Orbit or walk'],
      ['C', 'Next camera'],
      ['F', 'Fit into the picture'],
    ],
  },
  {
    title: 'Looking',
    keys: true,
    rows: [
      ['1 2 3 4 5', 'Lit, indirect, direct, cells, lux'],
      ['M', 'Light meter'],
      ['Enter', 'Point at the picture’s middle'],
      ['L', 'Lock the exposure'],
      ['P', 'Save a picture'],
      ['H', 'Fold the panel away'],
    ],
  },
  {
    title: 'Editing',
    keys: true,
    editing: true,
    rows: [
      ['T R X', 'Move, turn, scale'],
      ['Ctrl', 'Drag a handle in steps'],
      ['Delete', 'Remove'],
      ['Esc', 'Select nothing'],
      ['Ctrl+Z Ctrl+Y', 'Undo, redo'],
    ],
  },
];

export function Help(): JSX.Element {
  const isEditor = useVisit().isEditor.value;
  return (
    <div class="help">
      {TOPICS.filter(({ editing }) => isEditor || !editing).map(({ title, keys, rows }) => (
        <section key={title}>
          <h3>{title}</h3>
          <dl>
            {rows.map(([input, meaning]) => (
              <Fragment key={input}>
                <dt>{keys ? input.split(' ').map((key) => <kbd key={key}>{key}</kbd>) : input}</dt>
                <dd>{meaning}</dd>
              </Fragment>
            ))}
          </dl>
        </section>
      ))}
    </div>
  );
}
