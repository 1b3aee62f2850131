import { math, type Random } from 'tickseal/match';
import { type Body, Box, Chain, Circle, definePlanckGame, World } from 'tickseal/planck';

/** In metres. */
export const [WIDTH, HEIGHT] = [20, 12];
export const Kind = { player: 1, ball: 2, goal: 3, crate: 4, score: 5, clock: 6, pitch: 7 };

function addBall(world: World, random: Random): Body {
  const angle = random.next() * 2 * Math.PI;
  const ball = world.createDynamicBody({
    position: { x: WIDTH / 2, y: HEIGHT / 2 },
    linearVelocity: { x: 4 * math.cos(angle), y: 4 * math.sin(angle) },
    linearDamping: 0.4,
    bullet: true,
    userData: { kind: Kind.ball },
  });
  ball.createFixture(new Circle(0.35), { density: 0.5, restitution: 0.8 });
  return ball;
}

export const football = definePlanckGame({
  name: 'football',
  version: '2',
  input: { x: 'axis', y: 'axis' },
  defaultOptions: { seconds: 60 },

  init({ seats, options, dt, random }) {
    const world = new World();
    const corners = [
      { x: 0, y: 0 },
      { x: WIDTH, y: 0 },
      { x: WIDTH, y: HEIGHT },
      { x: 0, y: HEIGHT },
    ];
    world.createBody().createFixture(new Chain(corners, true));

    const goals = [0, 1].map((team) => {
      const goal = world.createBody({
        position: { x: team * WIDTH, y: HEIGHT / 2 },
        userData: { kind: Kind.goal, seat: team },
      });
      goal.createFixture(new Box(0.4, 2), { isSensor: true });
      return goal;
    });
    for (let count = 0; count < 8; count++) {
      const position = { x: 6.5 + count, y: count % 2 ? 1 + 3 * random.next() : HEIGHT - 1 - 3 * random.next() };
      const crate = world.createDynamicBody({
        position,
        linearDamping: 3,
        angularDamping: 3,
        userData: { kind: Kind.crate },
      });
      crate.createFixture(new Box(0.4, 0.4), { density: 1 });
    }
    // Even seats play from the left, and odd ones from the right.
    const players = Array.from({ length: seats }, (_, seat) => {
      const position = { x: seat % 2 ? WIDTH - 4 : 4, y: (HEIGHT * (1 + (seat >> 1))) / (1 + Math.ceil(seats / 2)) };
      const player = world.createDynamicBody({ position, linearDamping: 4, userData: { kind: Kind.player, seat } });
      player.createFixture(new Circle(0.6), { density: 2 });
      return player;
    });
    const ticksLeft = Math.ceil(options.seconds / dt);
    return { world, goals, players, ball: addBall(world, random), score: [0, 0], ticksLeft, dt };
  },

  step(state, { commands, random }) {
    // Each axis is from -1 to 1, whatever a player sends. In a missing command both are 0.
    commands.forEach(({ x, y }, seat) => {
      const force = 80 / Math.max(1, math.hypot(x, y));
      state.players[seat]?.applyForceToCenter({ x: x * force, y: y * force }, true);
    });
    if (!state.ball.isActive()) {
      state.world.destroyBody(state.ball);
      state.ball = addBall(state.world, random);
    }
    state.ticksLeft--;
  },

  beginContact(state, contact, { emit }) {
    const bodies = [contact.getFixtureA().getBody(), contact.getFixtureB().getBody()];
    const team = 1 - state.goals.findIndex((goal) => bodies.includes(goal));
    if (team > 1 || !bodies.includes(state.ball)) return;
    state.score[team]!++;
    emit({ kind: Kind.goal, seat: team, id: state.score[team] });
    state.world.queueUpdate(() => state.ball.setActive(false));
  },

  view: ({ score, ticksLeft, dt }) => [
    ...score.map((value, team) => ({ id: team, kind: Kind.score, seat: team, x: 8 + 4 * team, y: 0.6, value })),
    { id: 2, kind: Kind.clock, x: WIDTH / 2, y: 0.6, value: Math.ceil(ticksLeft * dt - 0.01) },
    // For the server's viewer: the pitch, with a line round it.
    {
      id: 3,
      kind: Kind.pitch,
      shape: 'box',
      x: WIDTH / 2,
      y: HEIGHT / 2,
      halfWidth: WIDTH / 2 + 0.1,
      halfHeight: HEIGHT / 2 + 0.1,
    },
  ],

  result({ players, score, ticksLeft }) {
    if (ticksLeft > 0) return null;
    const scores = players.map((_, seat) => score[seat % 2]!);
    return { scores, winners: [...scores.keys()].filter((seat) => scores[seat] === Math.max(...score)) };
  },
});
