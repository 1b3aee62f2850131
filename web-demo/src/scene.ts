// Draws the arena. It is loaded after the lobby, since Phaser is most of the page's weight.

import Phaser from 'phaser';
import type { Body, Match } from 'tickseal/match';
import { colorOf, Kind } from './arena.js';

const SIZE = 880;
/** The field has a radius of 10 m. */
const PIXELS_PER_METRE = SIZE / 20.6;
const BACKGROUND = 0x0b1020;
const FLOOR = 0x141c33;
const LINE = 0x2b3760;
const CRATE = 0x475578;
const GOLD = 0xfacc15;
const WHITE = 0xffffff;
const DASH_REST_TICKS = 90;

class ArenaScene extends Phaser.Scene {
  #graphics?: Phaser.GameObjects.Graphics;

  constructor(private readonly currentMatch: () => Match | undefined) {
    super();
  }

  create(): void {
    this.#graphics = this.add.graphics({ x: SIZE / 2, y: SIZE / 2 });
  }

  override update(): void {
    const match = this.currentMatch();
    const graphics = this.#graphics?.clear();
    if (!match || !graphics) return;
    const bodies = match.view().map(inPixels);
    // By kind, so that the goals lie under everything that moves.
    for (const body of bodies.sort((a, b) => a.kind - b.kind)) draw(graphics, body, body.seat === match.seat);
    const radius = bodies[0]?.halfWidth ?? 0;
    // The first ring covers what of the goals lies outside the wall.
    graphics.lineStyle(120, BACKGROUND).strokeCircle(0, 0, radius + 60);
    graphics.lineStyle(6, LINE).strokeCircle(0, 0, radius + 3);
  }
}

function inPixels(body: Body): Body {
  return { ...body, x: body.x * PIXELS_PER_METRE, y: body.y * PIXELS_PER_METRE, halfWidth: body.halfWidth * PIXELS_PER_METRE };
}

function draw(graphics: Phaser.GameObjects.Graphics, body: Body, isMine: boolean): void {
  const { x, y, halfWidth: radius, value } = body;
  const color = body.seat === null ? WHITE : Phaser.Display.Color.HexStringToColor(colorOf(body.seat)).color;
  switch (body.kind) {
    case Kind.field:
      graphics.fillStyle(FLOOR).fillCircle(x, y, radius);
      graphics.lineStyle(2, LINE, 0.7).strokeCircle(x, y, radius * 0.3).strokeCircle(x, y, radius * 0.65);
      break;
    case Kind.goal:
      graphics.fillStyle(color, isMine ? 0.35 : 0.18).fillCircle(x, y, radius);
      graphics.lineStyle(isMine ? 5 : 3, color, 0.9).strokeCircle(x, y, radius);
      break;
    case Kind.player:
      graphics.fillStyle(color).fillCircle(x, y, radius);
      graphics.fillStyle(isMine ? WHITE : BACKGROUND, isMine ? 1 : 0.35).fillCircle(x, y, radius * 0.35);
      // The ring closes as the next dash becomes ready.
      graphics.lineStyle(3, isMine ? WHITE : color, isMine ? 0.9 : 0.45).beginPath();
      graphics.arc(x, y, radius + 6, 0, (1 - value / DASH_REST_TICKS) * 2 * Math.PI).strokePath();
      break;
    case Kind.ball:
      if (value > 1) graphics.fillStyle(GOLD, 0.2).fillCircle(x, y, radius * 1.5);
      graphics.fillStyle(value > 1 ? GOLD : 0xe2e8f0).fillCircle(x, y, radius);
      break;
    case Kind.crate:
      graphics.save().translateCanvas(x, y).rotateCanvas(body.angle);
      graphics.fillStyle(CRATE).fillRoundedRect(-radius, -radius, 2 * radius, 2 * radius, 4);
      graphics.restore();
      break;
  }
}

/** Draws whatever match `currentMatch` gives, for as long as the page lives. */
export function showArena(parent: HTMLElement, currentMatch: () => Match | undefined): Phaser.Game {
  return new Phaser.Game({
    // A few dozen circles need no GPU, and this way the page also runs where there is none.
    type: Phaser.CANVAS,
    parent,
    width: SIZE,
    height: SIZE,
    backgroundColor: BACKGROUND,
    scene: new ArenaScene(currentMatch),
    audio: { noAudio: true },
    input: { keyboard: false, mouse: false, touch: false },
    autoFocus: false,
    banner: false,
  });
}
