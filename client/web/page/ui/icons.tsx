// Line icons on a grid of 24, and a button that shows one.
import type { JSX } from 'preact';

const circle = (x: number, y: number, r: number) =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  close: 'M6 6l12 12M18 6L6 18',
  fold: 'M6 15l6-6 6 6',
  undo: 'M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3',
  redo: 'M15 5l5 5-5 5M20 10H10a5 5 0 0 0 0 10h3',
  picture: `M3 8h4l2-3h6l2 3h4v11H3z${circle(12, 13, 3.2)}`,
  link: 'M9.5 14.5l5-5M11 7l2-2a4.2 4.2 0 0 1 6 6l-2 2M13 17l-2 2a4.2 4.2 0 0 1-6-6l2-2',
  help: `${circle(12, 12, 9)}M9.5 9.7a2.5 2.5 0 1 1 3.6 2.2c-.8.4-1.1 1-1.1 1.7M12 16.7v.1`,
  upload: 'M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5',
  orbit: `${circle(12, 10, 3.5)}M5.5 10.5C3.5 11.3 2.5 12.3 2.5 13.5c0 2.5 4.3 4.3 9.5 4.3s9.5-1.8 9.5-4.3c0-1.2-1-2.2-3-3M10 15l2.8 2.8L10 20.6`,
  walk: `${circle(13, 4.5, 1.7)}M7 13l1.5-3.5L12.5 8.5l2 3.5 3 1M12.5 8.5L11 14.5l3.5 2.5.5 4M11 14.5L10 18l-2.5 3`,
  meter: `M4.2 18a9 9 0 1 1 15.6 0zM12 14l4-5M7 12.5h.1M9.5 8.5h.1`,
  translate:
    'M12 3v18M3 12h18M9.5 5.5L12 3l2.5 2.5M9.5 18.5L12 21l2.5-2.5M5.5 9.5L3 12l2.5 2.5M18.5 9.5L21 12l-2.5 2.5',
  rotate: 'M19.5 14a7.7 7.7 0 1 1-1.7-7L20 9.5M20 4.5v5h-5',
  scale: 'M4 13h7v7H4zM13 11l7-7M14.5 4H20v5.5',
  frame: `M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5${circle(12, 12, 2)}`,
  point: 'M9.5 17c0-2.5-3.5-3.5-3.5-7.5a6 6 0 0 1 12 0c0 4-3.5 5-3.5 7.5zM10 20.5h4',
  spot: 'M9.5 4h5l3 8h-11zM12 16v4M7.5 15.5L6 19M16.5 15.5L18 19',
  panel: 'M4 5h16v6H4zM7 15v4M12 15v4M17 15v4',
  sun: `${circle(12, 12, 3.8)}M12 3v2M12 19v2M3 12h2M19 12h2M5.6 5.6L7 7M17 17l1.4 1.4M5.6 18.4L7 17M17 7l1.4-1.4`,
  object: 'M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9',
  group: 'M3.5 6h6l2 2.5h9V19h-17z',
  camera: 'M3 7h12v10H3zM15 11l6-3.5v9L15 13',
  copy: 'M9 9h11v11H9zM15 5.5V4H4v11h1.5',
  remove: 'M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  /** What the tooltip says after the label, such as a key. */
  hint?: string;
  pressed?: boolean;
  disabled?: boolean;
  class?: string;
  onClick: () => unknown;
}

export function IconButton(props: IconButtonProps): JSX.Element {
  const { icon, label, hint, pressed, disabled, onClick } = props;
  // A button that is really disabled would drop the keyboard's focus.
  return (
    <button
      type="button"
      class={`icon-button ${props.class ?? ''}`}
      aria-label={label}
      title={hint ? `${label} (${hint})` : label}
      aria-pressed={pressed}
      aria-disabled={disabled}
      onClick={() => void (disabled || onClick())}
    >
      <Icon name={icon} />
    </button>
  );
}
