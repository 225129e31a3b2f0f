import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { ViewTracker } from '../../src/three/tracker.js';
import type { View } from '../../src/types.js';
import { fakeTimers } from '../support/clock.js';

function follow(t: TestContext) {
  let nowMs = 0;
  t.mock.method(performance, 'now', () => nowMs);
  const tick = fakeTimers(t);
  const views: View[] = [];
  const tracker = new ViewTracker({ setViews: ([view]) => void views.push(view) });
  const wait = (ms: number) => {
    for (let i = 0; i < ms; i++) {
      nowMs++;
      tick(1);
    }
  };
  let x = 0;
  const walk = (frames: number, frameMs: number, speed: number) => {
    for (let i = 0; i < frames; i++) {
      wait(frameMs);
      x += (speed * frameMs) / 1000;
      tracker.track({ x, y: 0, z: 0 }, { x: 0, y: 0, z: -1 }, 1);
    }
  };
  return { tracker, views, wait, walk, speed: () => views.at(-1)?.velocity?.x ?? NaN };
}

for (const frameMs of [7, 33, 200, 600]) {
  test(`a walker has its speed at ${frameMs} ms a frame, and rests if frames stop`, (t) => {
    const { wait, walk, speed } = follow(t);
    walk(200, frameMs, 1.5);
    assert.ok(Math.abs(speed() - 1.5) < 0.001, `${speed()} m/s`);
    wait(2000);
    assert.equal(speed(), 0);
  });
}

test('a camera that stands still is reported once, and a cut has no speed', (t) => {
  const { views, walk, speed } = follow(t);
  walk(50, 16, 0);
  assert.equal(views.length, 1);
  walk(50, 16, 1);
  walk(1, 16, 2000);
  assert.equal(speed(), 0);
});

test('a position that is no number leaves no trace in the speed', (t) => {
  const { tracker, wait, walk, speed } = follow(t);
  walk(50, 16, 1);
  wait(16);
  tracker.track({ x: NaN, y: 0, z: 0 }, { x: 0, y: 0, z: -1 }, 1);
  walk(100, 16, 1);
  assert.ok(Math.abs(speed() - 1) < 0.001, `${speed()} m/s`);
});
