// What moves. `graphics` measures in metres from the centre.

import type Phaser from 'phaser';
import type { Body } from 'tickseal/match';
import { DASH_REST_MICROS, TICKS_PER_SECOND } from '../arena/arena.js';
import { Palette, seatColor } from './palette.js';

type Graphics = Phaser.GameObjects.Graphics;

const DASH_REST_TICKS = (DASH_REST_MICROS / 1e6) * TICKS_PER_SECOND;
const TOP = -Math.PI / 2;

export function drawDisc(
  graphics: Graphics,
  { x, y, halfWidth: radius, value: rest }: Body,
  seat: number,
  isMine: boolean,
  isAway: boolean,
): void {
  const color = seatColor(seat);
  graphics.fillStyle(color, isAway ? 0.3 : 1).fillCircle(x, y, radius);
  graphics.fillStyle(isMine ? Palette.white : Palette.background, isMine ? 1 : 0.35).fillCircle(x, y, radius * 0.4);
  if (isAway) return;
  // The ring closes as the next dash becomes ready.
  graphics.lineStyle(isMine ? 0.1 : 0.06, isMine ? Palette.white : color, isMine && rest === 0 ? 1 : 0.5).beginPath();
  graphics.arc(x, y, radius + 0.16, TOP, TOP + Math.max(0.01, 1 - rest / DASH_REST_TICKS) * 2 * Math.PI).strokePath();
}

export function drawBall(graphics: Graphics, { x, y, halfWidth: radius, value: worth }: Body, time: number): void {
  if (worth > 1) graphics.fillStyle(Palette.gold, 0.2).fillCircle(x, y, radius * (1.55 + 0.15 * Math.sin(time / 150)));
  graphics.fillStyle(worth > 1 ? Palette.gold : Palette.ball).fillCircle(x, y, radius);
}

export function drawCrate(graphics: Graphics, { x, y, angle, halfWidth: half }: Body): void {
  const inner = half - 0.04;
  graphics.save().translateCanvas(x, y).rotateCanvas(angle);
  graphics.fillStyle(Palette.crate).fillRect(-half, -half, 2 * half, 2 * half);
  graphics.lineStyle(0.08, Palette.crateEdge).strokeRect(-inner, -inner, 2 * inner, 2 * inner);
  graphics.restore();
}

/** Rings that close in on a body, to draw the eye to it. */
export function drawBeacon(graphics: Graphics, { x, y, halfWidth: radius }: Body, time: number): void {
  for (const offset of [0, 0.5]) {
    const phase = (time / 1000 + offset) % 1;
    graphics.lineStyle(0.1, Palette.white, phase * 0.9).strokeCircle(x, y, radius + 0.2 + (1 - phase) * 1.6);
  }
}
