// Makes a link to the present view. Its token is always a new one, and a viewer's unless asked.
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { SharedLink } from '../../src/generated/remora/v1/service_pb.js';
import { formatLink } from '../model/link.js';
import { reasonOf } from '../model/notices.js';
import { usePage } from './context.js';
import { Choice, Field } from './fields.js';

const HOUR_S = 3600;
const LIFETIMES = [
  { value: HOUR_S, label: 'An hour' },
  { value: 24 * HOUR_S, label: 'A day' },
  { value: 7 * 24 * HOUR_S, label: 'A week' },
];
const RIGHTS = [
  { value: false, label: 'Can view' },
  { value: true, label: 'Can edit' },
];

export function formatTime(unixSeconds: bigint): string {
  const date = new Date(Number(unixSeconds) * 1000);
  return date.toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
}

/** Leaves the text selected, so that the user can copy it if the page may not. */
async function copyFrom(input: HTMLInputElement): Promise<boolean> {
  input.select();
  try {
    await navigator.clipboard.writeText(input.value);
    return true;
  } catch {
    // Browsers keep that API from pages on plain HTTP.
    return document.execCommand('copy');
  }
}

function terms({ token, expiresUnixS }: SharedLink, edit: boolean): string {
  if (!token) return 'This server asks for no token, so anyone who can reach it can edit.';
  const rights = edit ? 'change or replace the scene' : 'look, but change nothing';
  return `Anyone with this link can ${rights}. It works until ${formatTime(expiresUnixS)}.`;
}

export function Share(): JSX.Element {
  const { controls } = usePage();
  const { client, isEditor } = controls.visit;
  const [request, setRequest] = useState({ edit: false, seconds: LIFETIMES[1].value });
  const [answer, setAnswer] = useState<{ to: object; shared?: SharedLink; refusal?: string }>();
  const [outcome, setOutcome] = useState('');
  const input = useRef<HTMLInputElement>(null);
  const button = useRef<HTMLButtonElement>(null);

  useEffect(() => {
    let live = true;
    setOutcome('');
    client.share(request).then(
      (shared) => live && setAnswer({ to: request, shared }),
      (error: unknown) => live && setAnswer({ to: request, refusal: reasonOf(error) }),
    );
    return () => void (live = false);
  }, [request]);
  useEffect(() => button.current?.focus(), []);

  // An answer to an earlier request may allow more than the choices show.
  const { shared, refusal } = answer?.to === request ? answer : { shared: undefined, refusal: '' };
  // This address is known to work, even behind a proxy that the server knows nothing of.
  const address = location.origin + location.pathname;
  const url = shared ? address + formatLink({ ...controls.link(), token: shared.token }) : '';
  const copy = async () => {
    if (!url || !input.current) return;
    setOutcome(
      (await copyFrom(input.current)) ? 'Copied.' : 'The link is selected. Copy it with Ctrl+C.',
    );
  };
  const isOpen = answer?.shared?.token === '';

  return (
    <>
      {isEditor.value && !isOpen && (
        <Field label="Its holder">
          <Choice
            label="Rights"
            options={RIGHTS}
            value={request.edit}
            onChange={(edit) => setRequest({ ...request, edit })}
          />
        </Field>
      )}
      {!isOpen && (
        <Field label="It lasts">
          <Choice
            label="Lifetime"
            options={LIFETIMES}
            value={request.seconds}
            onChange={(seconds) => setRequest({ ...request, seconds })}
          />
        </Field>
      )}
      <div class="row">
        <input
          ref={input}
          type="text"
          readOnly
          aria-label="Link"
          value={url}
          onFocus={({ currentTarget }) => currentTarget.select()}
        />
        <button
          ref={button}
          type="button"
          class="primary"
          aria-disabled={!url}
          onClick={() => void copy()}
        >
          Copy link
        </button>
      </div>
      <p class={refusal ? 'refusal' : 'hint'} role="status">
        {outcome && <strong>{outcome} </strong>}
        {shared ? terms(shared, request.edit) : refusal || 'Making a link…'}
      </p>
      {/^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname) && (
        <p class="hint">Its address works only on this computer.</p>
      )}
    </>
  );
}
