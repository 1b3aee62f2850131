import type { Body, Match } from 'tickseal/match';
import { find, Key, keysToward, Kind, type Point, scoreOf } from './arena.js';

/** From a disc's centre to that of a ball just out of touch. */
const REACH = 1.5;
/** The share of its time that a bot with a rival does nothing: at a tie, for each point of its lead, and at most. */
const IDLE_SHARE = { level: 0.35, perPoint: 0.09, most: 0.75 };

/**
 * A player who gets behind the nearest ball and pushes it home. Gives the keys for one tick.
 *
 * With a `rival`, which gives a seat, it eases off while ahead of that and tries harder while behind, so that a
 * beginner's match is close too.
 */
export function createBot(rival?: () => number): (match: Match) => number {
  let keys = 0;
  let hold = 0;
  return (match) => {
    // Like a person, it holds its keys for a while.
    if (hold-- <= 0) {
      hold = 3 + Math.random() * 7;
      const bodies = match.view();
      keys = rival && idles(scoreOf(bodies, match.seat) - scoreOf(bodies, rival())) ? 0 : choose(bodies, match.seat);
    }
    return keys;
  };
}

function idles(lead: number): boolean {
  return Math.random() < Math.min(IDLE_SHARE.level + lead * IDLE_SHARE.perPoint, IDLE_SHARE.most);
}

function choose(bodies: Body[], seat: number): number {
  const me = find(bodies, Kind.player, seat);
  const goal = find(bodies, Kind.goal, seat);
  if (!me || !goal) return 0;
  const [ball] = bodies.filter(({ kind }) => kind === Kind.ball).sort((a, b) => distance(me, a) - distance(me, b));
  if (!ball) return 0;

  const home = direction(ball, goal);
  const approach = direction(me, ball);
  const alignment = approach.x * home.x + approach.y * home.y;
  const isBehind = alignment > 0.75;
  // From the goal's side it goes round the ball, not through it.
  const aside = alignment < 0 ? Math.sign(approach.x * home.y - approach.y * home.x) * REACH : 0;
  const back = isBehind ? 0 : aside === 0 ? REACH : 0.5;
  const way = direction(me, { x: ball.x - home.x * back - home.y * aside, y: ball.y - home.y * back + home.x * aside });
  return keysToward(way) | (isBehind && Math.random() < 0.25 ? Key.dash : 0);
}

function distance(from: Point, to: Point): number {
  return Math.hypot(to.x - from.x, to.y - from.y);
}

function direction(from: Point, to: Point): Point {
  const length = distance(from, to) || 1;
  return { x: (to.x - from.x) / length, y: (to.y - from.y) / length };
}
