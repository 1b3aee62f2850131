// Draws the arena. It is loaded beside the lobby, since Phaser is most of the page's weight.

import Phaser from 'phaser';
import type { Match } from 'tickseal/match';
import { ArenaScene } from './arena-scene.js';
import { paceFrames } from './pacer.js';
import { Palette } from './palette.js';

/** A sharper canvas than this costs more than it shows. */
const MAX_PIXELS = 1100;

/** Puts a canvas into `parent`. Gives a function that shows a match on it, in place of the last. */
export async function createRenderer(parent: HTMLElement): Promise<(match: Match) => void> {
  const game = new Phaser.Game({
    // A few dozen circles need no GPU, and this way the page also runs where there is none.
    type: Phaser.CANVAS,
    parent,
    backgroundColor: Palette.background,
    scale: { expandParent: false },
    audio: { noAudio: true },
    input: { keyboard: false, mouse: false, touch: false },
    autoFocus: false,
    banner: false,
  });
  await new Promise((resolve) => game.events.once(Phaser.Core.Events.READY, resolve));
  game.loop.sleep();

  let scene: ArenaScene | undefined;
  paceFrames((time, delta) => {
    if (!scene || scene.isAtRest || parent.offsetParent === null) return;
    game.step(time, delta);
  });
  new ResizeObserver(() => {
    const side = parent.clientWidth;
    if (side === 0) return;
    const pixels = Math.min(Math.round(side * devicePixelRatio), MAX_PIXELS);
    // Whole pixels, so that the browser copies the canvas and need not scale it.
    parent.style.setProperty('--side', `${side}px`);
    game.scale.resize(pixels, pixels);
    // A resized canvas is black until its next frame, and behind a card that a reload has brought back none comes.
    game.renderer.preRender();
    game.renderer.postRender();
    scene?.fit();
  }).observe(parent);

  return (match) => {
    if (scene) game.scene.remove(ArenaScene.KEY);
    scene = new ArenaScene(match);
    game.scene.add(ArenaScene.KEY, scene, true);
  };
}
