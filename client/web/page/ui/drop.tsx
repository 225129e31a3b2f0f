// Takes a file that is dropped anywhere on the page.
import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { offerFiles } from '../model/upload.js';
import { useVisit } from './context.js';
import { Icon } from './icons.js';

export function DropZone(): JSX.Element | null {
  const visit = useVisit();
  const [over, setOver] = useState(false);

  useLayoutEffect(() => {
    // Entering a child comes before leaving its parent, so the two are counted.
    let depth = 0;
    const handle = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      // Otherwise the browser leaves the page to show the file, even for a viewer.
      event.preventDefault();
      if (event.type === 'dragenter') depth++;
      if (event.type === 'dragleave') depth--;
      if (event.type === 'drop') {
        depth = 0;
        void offerFiles(visit, Array.from(event.dataTransfer.files));
      }
      setOver(depth > 0);
    };
    for (const type of ['dragenter', 'dragover', 'dragleave', 'drop'] as const) {
      addEventListener(type, handle, { signal: visit.ended });
    }
  }, []);

  if (!over || !visit.canEdit.value) return null;
  return (
    <div class="drop-zone">
      <Icon name="upload" />
      Drop a .glb to light it
    </div>
  );
}
