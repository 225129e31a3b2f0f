// A titled part of the panel.
import type { ComponentChildren, JSX } from 'preact';

interface SectionProps {
  title: string;
  /** Buttons beside the title. */
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Section({ title, actions, children }: SectionProps): JSX.Element {
  return (
    <section class="section">
      <header>
        <h2>
          <bdi>{title}</bdi>
        </h2>
        {actions}
      </header>
      {children}
    </section>
  );
}
