// A searchable list. Only the rows in sight exist, so its length costs next to nothing.
import type { JSX } from 'preact';
import { useId, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { Icon, type IconName } from './icons.js';

const ROW_PX = 32;
const ROWS_IN_SIGHT = 6;
/** Rows beyond each end, which a quick scroll shows before the next render. */
const SPARE_ROWS = 6;
/** Deeper levels are not indented further, which would leave no room for names. */
const MAX_INDENT = 6;

export interface Row {
  id: number;
  name: string;
  icon?: IconName;
  /** A CSS colour, in place of an icon. */
  swatch?: string;
  depth?: number;
  /** Such as "hidden". Its row is dimmed. */
  note?: string;
}

interface ListProps {
  label: string;
  rows: readonly Row[];
  selected: number | undefined;
  onSelect: (id: number) => void;
}

export function List({ label, rows: all, selected, onSelect }: ListProps): JSX.Element {
  const [search, setSearch] = useState('');
  const [scrolled, setScrolled] = useState(0);
  const box = useRef<HTMLDivElement>(null);
  const prefix = useId();
  const wanted = search.trim().toLowerCase();
  const rows = useMemo(
    () => (wanted ? all.filter((row) => row.name.toLowerCase().includes(wanted)) : all),
    [all, wanted],
  );
  const at = rows.findIndex((row) => row.id === selected);

  useLayoutEffect(() => {
    if (!box.current) return;
    const { scrollTop, clientHeight } = box.current;
    const top = Math.max(at, 0) * ROW_PX;
    if (at < 0 && !wanted) return;
    box.current.scrollTop = Math.min(Math.max(scrollTop, top + ROW_PX - clientHeight), top);
    setScrolled(box.current.scrollTop);
  }, [selected, wanted, at < 0]);

  const step = (event: KeyboardEvent) => {
    const steps: Record<string, number | undefined> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: ROWS_IN_SIGHT,
      PageUp: -ROWS_IN_SIGHT,
      ...(event.target === box.current ? { Home: -Infinity, End: Infinity } : { Enter: 0 }),
    };
    const by = steps[event.key];
    if (by === undefined || rows.length === 0) return;
    event.preventDefault();
    onSelect(rows[Math.min(Math.max(at + by, 0), rows.length - 1)].id);
  };

  const first = Math.max(Math.min(Math.floor(scrolled / ROW_PX), rows.length) - SPARE_ROWS, 0);
  const name = label.toLowerCase();
  return (
    <div class="list" onKeyDown={step}>
      {(all.length > ROWS_IN_SIGHT || search) && (
        <input
          type="search"
          aria-label={`Search ${name}`}
          placeholder={`Search ${all.length.toLocaleString()} ${name}`}
          value={search}
          onInput={({ currentTarget }) => setSearch(currentTarget.value)}
        />
      )}
      <div
        ref={box}
        role="listbox"
        tabIndex={0}
        aria-label={label}
        aria-activedescendant={at < 0 ? undefined : `${prefix}-${selected}`}
        hidden={rows.length === 0}
        style={{ maxHeight: `${ROWS_IN_SIGHT * ROW_PX}px` }}
        onScroll={({ currentTarget }) => setScrolled(currentTarget.scrollTop)}
      >
        <div style={{ height: `${rows.length * ROW_PX}px` }}>
          {rows.slice(first, first + ROWS_IN_SIGHT + 2 * SPARE_ROWS).map((row, i) => (
            <div
              key={row.id}
              id={`${prefix}-${row.id}`}
              role="option"
              class={row.note ? 'dim' : ''}
              aria-selected={row.id === selected}
              aria-posinset={first + i + 1}
              aria-setsize={rows.length}
              style={{
                top: `${(first + i) * ROW_PX}px`,
                height: `${ROW_PX}px`,
                '--depth': wanted ? 0 : Math.min(row.depth ?? 0, MAX_INDENT),
              }}
              onClick={() => onSelect(row.id)}
            >
              {row.icon ? (
                <Icon name={row.icon} />
              ) : (
                <i class="swatch" style={{ background: row.swatch }} />
              )}
              <bdi>{row.name}</bdi>
              {row.note && <small>{row.note}</small>}
            </div>
          ))}
        </div>
      </div>
      {rows.length === 0 && (
        <p class="hint">{wanted ? 'Nothing has that name.' : `The scene has no ${name}.`}</p>
      )}
    </div>
  );
}
