import { TicksealError } from '../error.js';
import { type BodyFields, defineGame, type Game, type GameDefinition, type Setup, type Step } from '../game/game.js';
import type { CommandOf, InputFields } from '../game/input.js';
import { withWatch } from '../game/watch.js';
import {
  type Body,
  type CircleShape,
  type Contact,
  type ContactImpulse,
  isPlanckExact,
  type Manifold,
  type PolygonShape,
  type World,
} from './library.js';
import { bodiesOf } from './outline.js';

/** Ids below this are left for the bodies of the game's own `view`. */
const FIRST_ID = 1_000_000;

type FullStep<Input, Options> = Required<Step<CommandOf<Input>, Options>>;

/** A game whose state has a planck world. After each `step`, the world is stepped too. */
export interface PlanckGame<
  State extends { world: World },
  Input = undefined,
  Options = string,
  Result = unknown,
  View = unknown,
> extends Omit<GameDefinition<State, State, Input, Options, Result, View>, 'save' | 'load' | 'viewFor'> {
  /** More to draw than the world's bodies, such as scores. Use ids below 1,000,000. */
  view?(state: State): BodyFields[];
  /** The bodies that a seat may see. `bodies` is the whole view, with the world's, to choose from. */
  viewFor?(state: State, seat: number | null, bodies: BodyFields[]): BodyFields[];
  // These stand for `world.on`, whose listeners would hold on to the state from before a rollback.
  beginContact?(state: State, contact: Contact, step: FullStep<Input, Options>): void;
  endContact?(state: State, contact: Contact, step: FullStep<Input, Options>): void;
  preSolve?(state: State, contact: Contact, step: FullStep<Input, Options>, oldManifold: Manifold): void;
  postSolve?(state: State, contact: Contact, step: FullStep<Input, Options>, impulse: ContactImpulse): void;
}

const HOOKS = {
  'begin-contact': 'beginContact',
  'end-contact': 'endContact',
  'pre-solve': 'preSolve',
  'post-solve': 'postSolve',
} as const;

/** These fields are copied with their owners, and so roll back. */
type Numbered<Owner> = Owner & { ticksealId?: number };

/** Makes a `Game`. Its view has each body whose newest fixture is a circle or a polygon, with the `kind`, `seat`, `value` and `data` of its user data. */
export function definePlanckGame<
  State extends { world: World },
  Input extends InputFields | undefined = undefined,
  Options extends object | string = string,
  Result = unknown,
  View = unknown,
>(game: PlanckGame<State, Input, Options, Result, View>): Game<State, State, Input, Options, Result, View> {
  if (!isPlanckExact()) {
    const message =
      "planck was loaded before 'tickseal/planck', so browsers would disagree on it: import planck's classes from 'tickseal/planck' everywhere";
    throw new TicksealError('game-failed', message);
  }
  const view = (state: State): BodyFields[] => [
    ...bodiesOf(state.world).flatMap(viewOf),
    ...(game.view?.(state) ?? []),
  ];
  return {
    ...defineGame(game as GameDefinition<State, State, Input, Options, Result, View>),
    init(setup: Required<Setup<Options>>) {
      const state = game.init(setup);
      numberBodies(state.world);
      return state;
    },
    step(state, step: FullStep<Input, Options>) {
      const stop = listen(game, state, step);
      game.step(state, step);
      state.world.step(step.dt);
      stop();
      numberBodies(state.world);
    },
    view,
    ...(game.viewFor && { viewFor: (state, seat) => game.viewFor!(state, seat, view(state)) }),
  };
}

function listen<State extends { world: World }, Input, Options>(
  game: PlanckGame<State, Input, Options>,
  state: State,
  step: FullStep<Input, Options>,
): () => void {
  const { world } = state;
  const listeners = Object.entries(HOOKS)
    .filter(([, hook]) => hook in game)
    .map(([name, hook]) => {
      const listener = (contact: Contact, more?: never): void =>
        withWatch(true, () => game[hook]?.(state, contact, step, more!));
      return [name as 'begin-contact', listener] as const;
    });
  for (const [name, listener] of listeners) world.on(name, listener);
  return () => listeners.forEach(([name, listener]) => world.off(name, listener));
}

function numberBodies(world: Numbered<World>): void {
  // New bodies are at the head of the list.
  const fresh: Numbered<Body>[] = [];
  for (let body: Numbered<Body> | null = world.getBodyList(); body && !body.ticksealId; body = body.getNext())
    fresh.push(body);
  for (const body of fresh.reverse()) body.ticksealId = world.ticksealId = (world.ticksealId ?? FIRST_ID - 1) + 1;
}

function viewOf(body: Numbered<Body>): BodyFields[] {
  const shape = body.getFixtureList()?.getShape();
  const isCircle = shape?.getType() === 'circle';
  if (!isCircle && shape?.getType() !== 'polygon') return [];
  let [halfWidth, halfHeight] = isCircle
    ? [(shape as CircleShape).getRadius(), (shape as CircleShape).getRadius()]
    : [0, 0];
  for (const { x, y } of isCircle ? [] : (shape as PolygonShape).m_vertices) {
    halfWidth = Math.max(halfWidth, Math.abs(x));
    halfHeight = Math.max(halfHeight, Math.abs(y));
  }
  const { kind, seat, value, data } = (body.getUserData() ?? {}) as Partial<BodyFields>;
  const { x, y } = body.getPosition();
  return [
    {
      id: body.ticksealId ?? 0,
      kind,
      seat,
      value,
      data,
      shape: isCircle ? 'circle' : 'box',
      x,
      y,
      angle: body.getAngle(),
      halfWidth,
      halfHeight,
    },
  ];
}
