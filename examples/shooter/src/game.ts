import { defineGame, type GamePlayer, math } from 'tickseal/match';

/** The side of the square field, in metres. */
export const SIZE = 16;
export const Kind = { floor: 0, pillar: 1, fighter: 2, bullet: 3, score: 4, clock: 5 };
const [RADIUS, RUN_SPEED, BULLET_SPEED, RELOAD_SECONDS, HEALTH] = [0.5, 5, 14, 0.25, 3];
const PILLARS = [2.5, 8, 13.5].map((x) => ({ x, y: SIZE / 2, halfWidth: 0.9 }));

type Point = { x: number; y: number };
type Fighter = Point & { team: number; angle: number; health: number; reload: number };
type Bullet = Point & { id: number; team: number; angle: number };

/** Players choose their own metadata, so it may be anything. */
export function teamOf({ metadata }: Pick<GamePlayer, 'metadata'>, seat: number): number {
  const team = (metadata as { team?: unknown } | null)?.team;
  return team === 0 || team === 1 ? team : seat % 2;
}

function spawn(team: number, seat: number): Fighter {
  return { x: 5 + 3 * (seat >> 1), y: team ? 3 : SIZE - 3, team, angle: 0, health: HEALTH, reload: 0 };
}

const isWithin = (a: Point, b: Point, reach: number): boolean => math.hypot(a.x - b.x, a.y - b.y) < reach;
const isFree = (point: Point, radius: number): boolean =>
  [point.x, point.y].every((at) => at > radius && at < SIZE - radius) &&
  !PILLARS.some((pillar) => isWithin(point, pillar, pillar.halfWidth + radius));

export const shooter = defineGame({
  name: 'shooter',
  version: '1',
  input: { x: 'axis', y: 'axis', aim: 'angle', fire: 'boolean' },
  defaultOptions: { seconds: 90, goal: 10 },

  init: ({ players, options }) => ({
    fighters: players.map((player, seat) => player && spawn(teamOf(player, seat), seat)),
    bullets: [] as Bullet[],
    shots: 0,
    score: [0, 0],
    secondsLeft: options.seconds,
  }),

  step(state, { commands, players, joined, presence, options, dt }) {
    const { fighters, bullets, score } = state;
    for (const seat of joined) fighters[seat] = spawn(teamOf(players[seat]!, seat), seat);
    commands.forEach(({ x, y, aim, fire }, seat) => {
      if (presence[seat] === 'left') fighters[seat] = null;
      const fighter = fighters[seat];
      if (!fighter) return;
      const stride = (RUN_SPEED * dt) / Math.max(1, math.hypot(x, y));
      if (isFree({ x: fighter.x + x * stride, y: fighter.y }, RADIUS)) fighter.x += x * stride;
      if (isFree({ x: fighter.x, y: fighter.y + y * stride }, RADIUS)) fighter.y += y * stride;
      if (fire) fighter.angle = aim;
      fighter.reload -= dt;
      if (!fire || fighter.reload > 0) return;
      fighter.reload = RELOAD_SECONDS;
      bullets.push({ id: 100 + state.shots++, x: fighter.x, y: fighter.y, team: fighter.team, angle: aim });
    });
    state.bullets = bullets.filter((bullet) => {
      bullet.x += BULLET_SPEED * dt * math.cos(bullet.angle);
      bullet.y += BULLET_SPEED * dt * math.sin(bullet.angle);
      const hit = fighters.find((other) => other && other.team !== bullet.team && isWithin(other, bullet, RADIUS));
      if (hit && --hit.health === 0) {
        score[bullet.team]!++;
        Object.assign(hit, spawn(hit.team, fighters.indexOf(hit)));
      }
      return !hit && isFree(bullet, 0);
    });
    state.secondsLeft = Math.max(...score) >= options.goal ? 0 : state.secondsLeft - dt;
  },

  view: ({ fighters, bullets, score, secondsLeft }) => [
    { id: 20, kind: Kind.floor, shape: 'box', x: SIZE / 2, y: SIZE / 2, halfWidth: SIZE / 2, halfHeight: SIZE / 2 },
    ...PILLARS.map((pillar, index) => ({ ...pillar, id: 21 + index, kind: Kind.pillar })),
    ...bullets.map(({ id, x, y, team }) => ({ id, kind: Kind.bullet, x, y, halfWidth: 0.12, data: { team } })),
    ...fighters.flatMap((fighter, seat) => {
      if (!fighter) return [];
      const { x, y, angle, team, health } = fighter;
      return { id: seat, kind: Kind.fighter, seat, x, y, angle, halfWidth: RADIUS, value: health, data: { team } };
    }),
    ...score.map((value, team) => ({ id: 30 + team, kind: Kind.score, x: 6 + 4 * team, y: 1, value, data: { team } })),
    { id: 32, kind: Kind.clock, x: SIZE / 2, y: 1, value: Math.max(0, Math.ceil(secondsLeft)) },
  ],

  result({ fighters, score, secondsLeft }) {
    if (secondsLeft > 0) return null;
    const scores = fighters.map((fighter) => fighter && score[fighter.team]!);
    // A team that has gone home does not win, whatever its score.
    const best = Math.max(...scores.map((own) => own ?? 0));
    return { teams: score, scores, winners: [...scores.keys()].filter((seat) => scores[seat] === best) };
  },
});
