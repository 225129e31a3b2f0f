// The parts of the page that need no browser.
import { create } from '@bufbuild/protobuf';
import fc from 'fast-check';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { Vector3 } from 'three';
import { fromHex, kelvinToRgb, luminance, nearestKelvin, toHex } from '../../page/model/color.js';
import { Editor } from '../../page/model/editor.js';
import { formatLink, parseLink } from '../../page/model/link.js';
import { notices } from '../../page/model/notices.js';
import { formatNumber, readNumber } from '../../page/model/numbers.js';
import type { Edit } from '../../src/client.js';
import { EditResultSchema, type EditResult } from '../../src/generated/remora/v1/edit_pb.js';
import { SceneStateSchema } from '../../src/generated/remora/v1/scene_pb.js';
import { RemoraError, type ClientState } from '../../src/types.js';

const SEEDED = { seed: 1, numRuns: 300 };

test('numbers are read as people type them', () => {
  const read = {
    '1,5': 1.5,
    ' 1 000 ': 1000,
    '12\u202f345,6': 12345.6,
    "1'000": 1000,
    '1,234.5': 1234.5,
    '1.234,5': 1234.5,
    '1,000,000': 1e6,
    '1.000.000': 1e6,
    '0,125': 0.125,
    '1.125': 1.125,
    '− 2': -2,
    ',5': 0.5,
    '3.': 3,
    '2E3': 2000,
    '40 CD': 40,
  };
  for (const [text, value] of Object.entries(read))
    assert.equal(readNumber(text, { unit: 'cd' }), value, text);
  for (const text of ['', '-', '1 5', '1,2,3', '0x10', 'NaN', 'Infinity', '5 lx', '1..2']) {
    assert.match(String(readNumber(text, { unit: 'cd' })), /Type a number/, text);
  }
  assert.equal(readNumber('1,500'), '1,500 can be read two ways. Type 1500 or 1.500.');
  assert.equal(readNumber('1e39'), 'That number is too large.');
  assert.equal(readNumber('-1', { min: 0 }), 'The least is 0.');
  assert.equal(readNumber('2', { max: 1 }), 'The most is 1.');
});

test('a field reads what it shows', () => {
  const property = fc.property(fc.double({ min: -1e9, max: 1e9, noNaN: true }), (value) => {
    const read = readNumber(formatNumber(value));
    return typeof read === 'number' && Math.abs(read - value) <= 1e-5 + Math.abs(value) / 200;
  });
  fc.assert(property, SEEDED);
});

test('a link carries a view', () => {
  const link = {
    world: 'hall',
    token: 'a+b&c=,#%2C',
    viewpoint: {
      position: new Vector3(1.5, -2, 3e6),
      forward: new Vector3(0, 0, -1),
      up: new Vector3(0, 1, 0),
      lens: 45,
    },
    look: { mode: 'lux', exposureStops: -1.5 },
    ev: 0,
  } as const;
  assert.deepEqual(parseLink(formatLink(link)), link);
});

test('no fragment gives a view that can’t be drawn', () => {
  const number = fc.constantFrom('0', '1', '-3', '45', '', 'NaN', '1e999', '1e-320', '%');
  const cameras = fc.array(number, { minLength: 9, maxLength: 11 });
  const property = fc.property(cameras, number, fc.string(), (camera, stops, rest) => {
    const { viewpoint, look } = parseLink(`#camera=${camera.join()}&stops=${stops}&mode=${rest}`);
    assert.ok(Math.abs(look?.exposureStops ?? 0) <= 6);
    if (!viewpoint) return;
    assert.ok([...viewpoint.position, ...viewpoint.up].every(Number.isFinite));
    assert.ok(Math.abs(viewpoint.forward.length() - 1) < 1e-6 && viewpoint.lens === 45);
  });
  fc.assert(property, { ...SEEDED, numRuns: 5000 });
});

test('colours and temperatures come back as they were set', () => {
  assert.equal(toHex(fromHex('#80c0ff')), '#80c0ff');
  assert.ok(Math.abs(fromHex('#808080').g - 0.2159) < 1e-3);
  for (const kelvin of [1000, 2700, 6500, 15000]) {
    assert.equal(nearestKelvin(kelvinToRgb(kelvin)), kelvin);
    assert.ok(Math.abs(luminance(kelvinToRgb(kelvin)) - 1) < 1e-9);
  }
  // CIE illuminant A is a black body of 2,856 K.
  const { r, b } = kelvinToRgb(2856);
  assert.ok(Math.abs(r - 1.845) < 0.01 && Math.abs(b - 0.233) < 0.01);
});

/** A server that answers when the test says so. */
class SlowServer extends EventTarget {
  scene = create(SceneStateSchema, { lights: [{ id: 1, values: { intensity: 1 } }] });
  state = { epoch: 1n } as ClientState;
  readonly batches: (readonly Edit[])[] = [];
  #answer?: (result: EditResult | Promise<never>) => void;

  edit(edits: readonly Edit[]): Promise<EditResult> {
    this.batches.push(edits);
    return new Promise((resolve) => (this.#answer = resolve));
  }

  async answer(undo: Edit['change'] | RemoraError): Promise<void> {
    await turn();
    const revision = BigInt(this.batches.length);
    this.#answer?.(
      undo instanceof RemoraError
        ? Promise.reject(undo)
        : create(EditResultSchema, { revision, undo: { edits: [{ change: undo }] } }),
    );
    await turn();
  }
}

const setLight = (values: object) =>
  ({ case: 'setLight', value: { light: { id: 1 }, values } }) as const;
const valuesOf = (edits: readonly Edit[]) =>
  edits.map(
    ({ change }) =>
      change?.case === 'setLight' &&
      (change.value.values?.intensity ?? change.value.values?.radiusM),
  );
const shownBy = (editor: Editor) => editor.scene.value?.lights[0].values?.intensity;

test('a drag has one batch under way, shows its last value, and is undone at once', async () => {
  const server = new SlowServer();
  const editor = new Editor(server);
  for (const intensity of [2, 3, 4]) {
    editor.set('Drag', setLight({ intensity }));
    assert.equal(shownBy(editor), intensity);
    await turn();
  }
  assert.deepEqual(server.batches.map(valuesOf), [[2]]);
  await server.answer(setLight({ intensity: 1 }));
  editor.set('Drag', setLight({ intensity: 4, radiusM: 9 }));
  await server.answer(setLight({ intensity: 2 }));
  await server.answer(setLight({ radiusM: 7 }));
  assert.equal(shownBy(editor), 4, 'until the scene has caught up');

  void editor.undo();
  await server.answer(setLight({ intensity: 4 }));
  assert.deepEqual(server.batches.map(valuesOf), [[2], [4], [4], [7, 1]]);
  assert.deepEqual([editor.nextUndo.value, editor.nextRedo.value], [undefined, 'Drag']);
});

test('a refused edit is no longer shown, and an undo that never arrived is kept', async () => {
  const server = new SlowServer();
  const editor = new Editor(server);
  editor.set('Too bright', setLight({ intensity: 9 }));
  await server.answer(new RemoraError('invalid-argument', 'the light is too bright'));
  assert.equal(shownBy(editor), 1);
  assert.deepEqual(notices.value.at(-1)?.details, ['The light is too bright.']);

  editor.set('Dim', setLight({ intensity: 0 }));
  await server.answer(setLight({ intensity: 1 }));
  void editor.undo();
  await server.answer(new RemoraError('unavailable', 'gone'));
  assert.equal(editor.nextUndo.value, 'Dim');
});

test('an undo that a new scene overtakes leaves nothing to redo', async () => {
  const server = new SlowServer();
  const editor = new Editor(server);
  editor.set('Dim', setLight({ intensity: 0 }));
  await server.answer(setLight({ intensity: 1 }));
  void editor.undo();
  await turn();
  server.scene = { ...server.scene, fingerprint: Uint8Array.of(7) };
  server.dispatchEvent(new Event('scene'));
  await server.answer(setLight({ intensity: 0 }));
  assert.equal(editor.nextRedo.value, undefined);
});

test('edits and their undos don’t reach into another scene', async () => {
  const server = new SlowServer();
  const editor = new Editor(server);
  editor.set('Sent', setLight({ intensity: 2 }));
  await turn();
  editor.set('Waiting', setLight({ intensity: 3 }));
  server.scene = { ...server.scene, fingerprint: Uint8Array.of(7) };
  server.dispatchEvent(new Event('scene'));
  await server.answer(setLight({ intensity: 1 }));
  assert.deepEqual(server.batches.map(valuesOf), [[2]]);
  assert.equal(editor.nextUndo.value, undefined);
});
