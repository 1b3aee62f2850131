// A top-down shooter, in which 80 objects always move: a shot takes the place of the oldest bullet.
// The options are the ticks to play.

import { defineGame, math, type Random } from 'tickseal/match';

const [WIDTH, HEIGHT] = [32, 18];
const OBJECTS = 80;
const [SHIP_RADIUS, SHIP_SPEED, BULLET_SPEED] = [0.5, 6, 10];
const RELOAD_TICKS = 10;
const Kind = { ship: 1, bullet: 2, hit: 3 };

interface Ship {
  x: number;
  y: number;
  aim: number;
  reload: number;
  score: number;
}

interface Bullet {
  id: number;
  /** Null for a stray, which scores for nobody. */
  seat: number | null;
  x: number;
  y: number;
  vx: number;
  vy: number;
}

interface State {
  ships: Ship[];
  bullets: Bullet[];
  nextId: number;
  ticksLeft: number;
}

const clamp = (value: number, most: number): number => Math.min(Math.max(value, 0), most);
const anywhere = (random: Random): { x: number; y: number } => ({
  x: WIDTH * random.next(),
  y: HEIGHT * random.next(),
});

function shoot(state: State, seat: number | null, { x, y }: { x: number; y: number }, angle: number): void {
  const [vx, vy] = [BULLET_SPEED * math.cos(angle), BULLET_SPEED * math.sin(angle)];
  state.bullets.push({ id: state.nextId++, seat, x, y, vx, vy });
  if (state.ships.length + state.bullets.length > OBJECTS) state.bullets.shift();
}

export const shooter = defineGame({
  name: 'shooter',
  version: '1',
  input: { moveX: 'axis', moveY: 'axis', aim: 'angle', fire: 'boolean' },

  init({ seats, options, random }): State {
    const ships = Array.from({ length: seats }, () => ({ ...anywhere(random), aim: 0, reload: 0, score: 0 }));
    const state: State = { ships, bullets: [], nextId: seats, ticksLeft: Number(options) || 3600 };
    while (seats + state.bullets.length < OBJECTS) shoot(state, null, anywhere(random), 2 * Math.PI * random.next());
    return state;
  },

  step(state, { commands, dt, random, emit }) {
    const { ships, bullets } = state;
    commands.forEach(({ moveX, moveY, aim, fire }, seat) => {
      const ship = ships[seat]!;
      ship.x = clamp(ship.x + moveX * SHIP_SPEED * dt, WIDTH);
      ship.y = clamp(ship.y + moveY * SHIP_SPEED * dt, HEIGHT);
      ship.aim = aim;
      if (ship.reload > 0) ship.reload--;
      else if (fire) {
        ship.reload = RELOAD_TICKS;
        shoot(state, seat, ship, aim);
      }
    });

    for (const bullet of bullets) {
      bullet.x += bullet.vx * dt;
      bullet.y += bullet.vy * dt;
      if (bullet.x < 0 || bullet.x > WIDTH) bullet.vx = -bullet.vx;
      if (bullet.y < 0 || bullet.y > HEIGHT) bullet.vy = -bullet.vy;
      for (let seat = 0; seat < ships.length; seat++) {
        const ship = ships[seat]!;
        const dx = ship.x - bullet.x;
        const dy = ship.y - bullet.y;
        if (dx * dx + dy * dy > SHIP_RADIUS * SHIP_RADIUS || seat === bullet.seat) continue;
        if (bullet.seat !== null) ships[bullet.seat]!.score++;
        emit({ kind: Kind.hit, id: bullet.id, seat, x: ship.x, y: ship.y });
        Object.assign(ship, anywhere(random));
      }
    }
    state.ticksLeft--;
  },

  view: ({ ships, bullets }) => [
    ...ships.map(({ x, y, aim, score }, seat) => ({
      id: seat,
      kind: Kind.ship,
      seat,
      x,
      y,
      angle: aim,
      halfWidth: SHIP_RADIUS,
      value: score,
    })),
    ...bullets.map(({ id, seat, x, y }) => ({ id, kind: Kind.bullet, seat, x, y, halfWidth: 0.1 })),
  ],

  result({ ships, ticksLeft }) {
    if (ticksLeft > 0) return false;
    const scores = ships.map(({ score }) => score);
    const best = Math.max(...scores);
    return { scores, winners: [...scores.keys()].filter((seat) => scores[seat] === best) };
  },
});
