import Phaser from 'phaser';
import type { Body, Match } from 'tickseal/match';
import { colorOf, displayName, find, Kind, type Point } from '../arena/arena.js';
import { watchEffectEvents } from '../arena/effect-events.js';
import { drawBall, drawBeacon, drawCrate, drawDisc } from './bodies.js';
import { Effects } from './effects.js';
import { paintFloor } from './floor.js';
import { type Label, Labels } from './labels.js';

/** The field's diameter and its wall, in metres. */
const EXTENT = 20.6;
const FLOOR = 'floor';
/** How long after the start, or after dropping in, a player's disc and goal are still pointed out. */
const INTRODUCTION_MS = 1200;
/** How long after the end effects still run. */
const FADE_MS = 1500;
const MAX_NAME_CHARS = 12;

/** One match on the canvas. */
export class ArenaScene extends Phaser.Scene {
  static readonly KEY = 'arena';
  readonly #effects = new Effects();
  readonly #labels = new Labels(this);
  #graphics?: Phaser.GameObjects.Graphics;
  #floor?: Phaser.GameObjects.Image;
  #isFitted = false;
  /** The seats whose goals are on the floor. */
  #goals = '';
  #introducedUntil?: number;
  #restsAt = Infinity;

  constructor(private readonly match: Match) {
    super(ArenaScene.KEY);
    watchEffectEvents(match, (event) => this.#effects.add(event));
    const rest = (): number => (this.#restsAt = performance.now() + FADE_MS);
    match.ended.then(rest, rest);
  }

  /** Whether another frame would look like the last. */
  get isAtRest(): boolean {
    return this.#isFitted && performance.now() > this.#restsAt;
  }

  /** The canvas has a new size. */
  fit(): void {
    this.#isFitted = false;
  }

  override update(time: number): void {
    const { match } = this;
    const bodies = match.view();
    // A hosted match has nothing to show before its first snapshot.
    if (bodies.length === 0) return;
    const graphics = (this.#graphics ??= this.add.graphics()).clear();
    const goals = bodies.flatMap(({ kind, seat }) => (kind === Kind.goal ? [seat] : [])).join();
    if (!this.#isFitted || goals !== this.#goals) this.#layOut(graphics, bodies);
    this.#goals = goals;

    const popups = this.#effects.draw(graphics, bodies);
    const names = this.#drawBodies(graphics, bodies, time);
    const pointers = this.#introduce(graphics, bodies, time);
    this.#labels.show([...names, ...pointers, ...popups], graphics.scaleX);
  }

  #layOut(graphics: Phaser.GameObjects.Graphics, bodies: Body[]): void {
    const side = this.scale.width;
    const pixelsPerMetre = side / EXTENT;
    graphics.setPosition(side / 2).setScale(pixelsPerMetre);
    this.#floor?.destroy();
    if (this.textures.exists(FLOOR)) this.textures.remove(FLOOR);
    const canvas = Object.assign(document.createElement('canvas'), { width: side, height: side });
    const context = canvas.getContext('2d');
    context?.setTransform(pixelsPerMetre, 0, 0, pixelsPerMetre, side / 2, side / 2);
    if (context) paintFloor(context, bodies, this.match.seat);
    this.textures.addCanvas(FLOOR, canvas);
    this.#floor = this.add.image(0, 0, FLOOR).setOrigin(0).setDepth(-1);
    this.#isFitted = true;
  }

  /** Gives the names that go over the other players' discs. */
  #drawBodies(graphics: Phaser.GameObjects.Graphics, bodies: Body[], time: number): Label[] {
    const { match } = this;
    const [presence, players] = [match.presence(), match.players];
    const names: Label[] = [];
    for (const body of bodies) {
      const { kind, seat, x, y } = body;
      if (kind === Kind.ball) drawBall(graphics, body, time);
      if (kind === Kind.crate) drawCrate(graphics, body);
      if (kind !== Kind.player || seat === null) continue;
      const isAway = presence[seat] === 'away';
      drawDisc(graphics, body, seat, seat === match.seat, isAway);
      const name = [...displayName(players[seat]?.name, seat)].slice(0, MAX_NAME_CHARS).join('');
      if (seat !== match.seat)
        names.push({
          x,
          y: y - 1.3,
          text: isAway ? `${name} (away)` : name,
          color: colorOf(seat).css,
          size: this.#smallPrint,
        });
    }
    return names;
  }

  #introduce(graphics: Phaser.GameObjects.Graphics, bodies: Body[], time: number): Label[] {
    const { match } = this;
    if (match.time > (this.#introducedUntil ?? Infinity)) return [];
    const [disc, goal] = [Kind.player, Kind.goal].map((kind) => find(bodies, kind, match.seat));
    // While a newcomer catches up, the disc in its seat is somebody else's.
    if (!disc || !goal || (match.time > 0 && match.statistics().isCatchingUp)) return [];
    this.#introducedUntil ??= Math.max(match.time, 0) + INTRODUCTION_MS;
    drawBeacon(graphics, disc, time);
    const inward = ({ x, y }: Point, metres: number): Point => ({
      x: x - (goal.x / Math.hypot(goal.x, goal.y)) * metres,
      y: y - (goal.y / Math.hypot(goal.x, goal.y)) * metres,
    });
    return [
      { ...inward(disc, 1.9), text: 'You', color: '#ffffff', size: 0.85 },
      { ...inward(goal, 0.05), text: 'Your\ngoal', color: '#ffffff', size: 0.62 },
    ];
  }

  /** In metres: larger on a small screen, so that it can be read. */
  get #smallPrint(): number {
    return innerWidth < 500 || innerHeight < 500 ? 0.6 : 0.42;
  }
}
