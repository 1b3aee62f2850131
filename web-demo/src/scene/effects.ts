import type Phaser from 'phaser';
import type { Body } from 'tickseal/match';
import { colorOf, find, Kind, type Point } from '../arena/arena.js';
import type { EffectEvent } from '../arena/effect-events.js';
import type { Label } from './labels.js';
import { Palette, seatColor } from './palette.js';

type Graphics = Phaser.GameObjects.Graphics;

const LIFE_MS: Record<EffectEvent['what'], number> = { goal: 1000, 'no-goal': 1200, dash: 400 };
const SPARKS = 14;
/** Sparks this far apart never line up. */
const GOLDEN_ANGLE = 2.4;

/** Bursts and streaks. Each is a function of its age, so a skipped frame does not slow it. */
export class Effects {
  #effects: (EffectEvent & { bornAt: number })[] = [];

  add(event: EffectEvent): void {
    this.#effects.push({ ...event, bornAt: performance.now() });
  }

  /** Draws in metres from the centre, and gives the words that go with it. */
  draw(graphics: Graphics, bodies: Body[]): Label[] {
    const now = performance.now();
    const labels: Label[] = [];
    this.#effects = this.#effects.filter(({ what, bornAt }) => now - bornAt < LIFE_MS[what]);
    for (const effect of this.#effects) {
      const { what, seat, worth, bornAt } = effect;
      const age = (now - bornAt) / LIFE_MS[what];
      if (what === 'dash') {
        drawStreak(graphics, effect, find(bodies, Kind.player, seat), age);
      } else if (what === 'goal') {
        drawBurst(graphics, effect, age);
        labels.push({
          ...drift(effect, age),
          text: `+${worth}`,
          color: worth > 1 ? '#facc15' : colorOf(seat).css,
          size: worth > 1 ? 1.7 : 1.2,
        });
      } else {
        labels.push({ ...drift(effect, age), text: 'No goal', color: '#e2e8f0', size: 0.7 });
      }
    }
    return labels;
  }
}

function easeOut(age: number): number {
  return 1 - (1 - age) ** 3;
}

/** Towards the centre, since goals are at the edge. */
function drift({ x, y }: Point, age: number): Point & { alpha: number } {
  const share = 0.92 - 0.2 * easeOut(age);
  return { x: x * share, y: y * share, alpha: Math.min(1, 3 * (1 - age)) };
}

function drawBurst(graphics: Graphics, { x, y, seat, worth }: EffectEvent, age: number): void {
  const color = worth > 1 ? Palette.gold : seatColor(seat);
  const reach = easeOut(age) * (worth > 1 ? 4.5 : 3);
  graphics.lineStyle(0.25 * (1 - age), color, 1 - age).strokeCircle(x, y, 0.5 + reach * 0.7);
  graphics.fillStyle(color, 1 - age * age);
  for (let spark = 0; spark < SPARKS; spark++) {
    const [angle, distance] = [spark * GOLDEN_ANGLE + x, reach * (0.45 + (0.55 * spark) / SPARKS)];
    graphics.fillCircle(x + Math.cos(angle) * distance, y + Math.sin(angle) * distance, 0.2 * (1 - age));
  }
}

/** Fading copies of the disc, back to where its dash began. */
function drawStreak(graphics: Graphics, { x, y, seat }: EffectEvent, disc: Body | undefined, age: number): void {
  if (!disc) return;
  for (const share of [0.2, 0.4, 0.6, 0.8]) {
    graphics.fillStyle(seatColor(seat), 0.5 * share * (1 - age));
    graphics.fillCircle(x + (disc.x - x) * share, y + (disc.y - y) * share, disc.halfWidth * (0.4 + 0.6 * share));
  }
}
