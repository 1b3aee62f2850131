import type { World } from 'planck';
import type { AnyGame, Body, Game } from '../match/index.js';
import { MultiplayerScene, type Sprite } from '../phaser/index.js';

const SEAT_COLORS = [0xff6b57, 0x4db5ff, 0xffd23f, 0x7ee081, 0xc38bff, 0xff8fc7, 0x40e0d0, 0xffa24d];
const NEUTRAL_COLOR = 0xe8e8e8;

/** For a game from `definePlanckGame`. It scales metres to pixels, and draws each body as its shape unless told otherwise. */
export abstract class PlanckMultiplayerScene<
  State extends { world: World } = { world: World },
  Played extends AnyGame<State> = Game<State>,
> extends MultiplayerScene<State, Played> {
  /** Pixels in a metre. As in Phaser, y grows downwards, so gravity is positive. */
  protected override pixelsPerUnit = 40;

  protected createSprite(body: Body): Sprite | undefined {
    const [width, height] = [2 * body.halfWidth * this.pixelsPerUnit, 2 * body.halfHeight * this.pixelsPerUnit];
    if (width === 0) return undefined;
    const color = this.colorOf(body);
    return body.shape === 'circle'
      ? this.add.circle(0, 0, width / 2, color)
      : this.add.rectangle(0, 0, width, height, color);
  }

  /** By default, one colour for each seat, and grey. */
  protected colorOf({ seat }: Body): number {
    return seat === null ? NEUTRAL_COLOR : SEAT_COLORS[seat % SEAT_COLORS.length]!;
  }
}
