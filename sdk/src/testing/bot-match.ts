import { TicksealError } from '../error.js';
import { decodeBodies } from '../game/bodies.js';
import type { AnyGame } from '../game/game.js';
import { codecOf, encodeCommand } from '../game/input.js';
import { InspectableEngine } from '../game/inspectable-engine.js';
import { firstDifference } from '../game/outline.js';
import { Random } from '../game/random.js';
import type { Statistics } from '../generated/netcode.js';
import type { Rules } from '../generated/sim.js';
import { encodeAction } from '../match/actions.js';
import { Simulation } from '../match/generated/testing.js';
import type { Cast, Part } from './cast.js';
import { gameFailure } from './failure.js';
import type { Desync, PlayedMatch } from './types.js';

/** The games and bots of one match. The simulation calls `engine`, `command`, `see` and `settle`. */
export class BotMatch<State> {
  /** By seat. The server's is under `undefined`. */
  readonly #engines = new Map<number | undefined, InspectableEngine>();
  /** By seat, the last bot to take it. */
  readonly #seated: { bot: Part<State>['bot']; random: Random; pendingActions: number }[] = [];
  /** By seat. */
  readonly #playerViews: unknown[] = [];
  /** Sent after the step in which the bots made them, since the simulation is busy until then. */
  readonly #actions: [seat: number, value: string][] = [];
  #waiting: Cast<State>['newcomers'];
  readonly #isHosted: boolean;
  readonly #codec;
  readonly #leaving = new Set<number>();
  /** What a bot threw, which must not unwind through the wasm. */
  #thrown?: { error: unknown };

  constructor(
    private readonly game: AnyGame<State>,
    { starters, newcomers }: Cast<State>,
    private readonly seed: number,
    private readonly rules: Rules,
  ) {
    this.#codec = codecOf(game);
    this.#isHosted = rules.mode === 'hosted';
    this.#waiting = newcomers;
    for (const starter of starters) if (starter) this.#seat(starter);
  }

  play(plan: string, maxSeconds: number): Omit<PlayedMatch<State>, 'parsedResult' | 'report'> {
    const simulation = this.#call(() => new Simulation(plan, this));
    try {
      const desyncs: Desync[] = [];
      while (!simulation.isOver()) {
        if (simulation.seconds() > maxSeconds) {
          const advice = 'make `result` end it, let the bots `leave`, or raise `maxSeconds`';
          throw new TicksealError('timeout', `the match has not ended after ${maxSeconds} seconds: ${advice}`);
        }
        this.#admit(simulation);
        const found = this.#call(() => simulation.step());
        for (const [seat, value] of this.#actions.splice(0)) simulation.act(seat, value);
        if (this.#thrown) throw this.#thrown.error;
        for (const [tick, ...seats] of JSON.parse(found ?? '[]') as [number, number, number][])
          this.#noteDesync(desyncs, tick, seats);
        for (const seat of this.#leaving) simulation.leave(seat);
        this.#leaving.clear();
      }
      const bySeat = JSON.parse(simulation.statistics()) as (Statistics | null)[];
      const statistics = bySeat.map((ofSeat) => ofSeat ?? undefined) as Statistics[];
      const states = bySeat.map((ofSeat, seat) => (ofSeat ? this.#stateOf(seat, ofSeat) : undefined)) as State[];
      const playerViews = bySeat.map((_, seat) => this.#playerViews[seat]);
      const [result, replay] = [simulation.result() ?? null, simulation.replay()];
      return { result, states, playerViews, desyncs, statistics, replay };
    } finally {
      simulation.free();
    }
  }

  engine(seat?: number): object {
    const engine = new InspectableEngine(this.game);
    this.#engines.set(seat, engine);
    return engine;
  }

  command(seat: number, tick: number, view: Uint8Array): Uint8Array {
    try {
      const bytes = view.slice();
      const seated = this.#seated[seat]!;
      const { bot, random, pendingActions } = seated;
      const command = bot({
        seat,
        tick,
        state: this.#engineOf(seat).state as State,
        view: () => decodeBodies(bytes),
        playerView: this.#playerViews[seat],
        act: (value) => {
          this.#actions.push([seat, encodeAction(value)]);
          seated.pendingActions++;
        },
        pendingActions,
        random,
        leave: () => void this.#leaving.add(seat),
      });
      return command === undefined ? new Uint8Array() : encodeCommand(command, this.#codec);
    } catch (error) {
      this.#thrown ??= { error };
      return new Uint8Array();
    }
  }

  see(seat: number, json?: string): void {
    this.#playerViews[seat] = json === undefined ? undefined : JSON.parse(json);
  }

  settle(seat: number, refusal?: string): void {
    this.#seated[seat]!.pendingActions--;
    if (refusal === undefined) return;
    const { code, message } = JSON.parse(refusal) as Pick<TicksealError, 'code' | 'message'>;
    // A bot cannot know that the match has just ended.
    if (code !== 'match-over') this.#thrown ??= { error: new TicksealError(code, `seat ${seat}: ${message}`) };
  }

  #seat({ seat, number, bot }: Part<State>): void {
    const random = new Random(new Uint8Array(Uint32Array.of(this.seed, number).buffer));
    this.#seated[seat] = { bot, random, pendingActions: 0 };
  }

  /** Brings in the newcomers whose time has come, and whose seats are free. */
  #admit(simulation: Simulation): void {
    const now = (simulation.seconds() * 1e6) / this.rules.tickMicros;
    for (const newcomer of this.#waiting) {
      if (newcomer.tick > now) return;
      if (!this.#call(() => simulation.join(newcomer.seat, JSON.stringify(newcomer.player)))) continue;
      this.#seat(newcomer);
      this.#waiting = this.#waiting.filter((other) => other !== newcomer);
    }
  }

  #stateOf(seat: number, { confirmed }: Statistics): unknown {
    const engine = this.#engineOf(seat);
    return this.#isHosted ? engine.state : this.#call(() => engine.stateAt(confirmed));
  }

  #engineOf(seat: number): InspectableEngine {
    return this.#engines.get(this.#isHosted ? undefined : seat)!;
  }

  /** Both seats notice a desync, and it is listed once. */
  #noteDesync(desyncs: Desync[], tick: number, [one, other]: [number, number]): void {
    const seats: [number, number] = one < other ? [one, other] : [other, one];
    if (desyncs.some((desync) => desync.seats.join() === seats.join())) return;
    const [ours, theirs] = seats.map((seat) => this.#engineOf(seat).checkpoints.get(tick));
    desyncs.push({ tick, seats, field: ours && theirs && firstDifference(ours, theirs)?.field });
  }

  #call<Value>(work: () => Value): Value {
    try {
      return work();
    } catch (cause) {
      const message = cause instanceof Error ? cause.message : String(cause);
      // A plan is refused before any game is made.
      if (this.#engines.size === 0) throw new TicksealError('bad-request', message);
      const failed = [...this.#engines.values()].find(({ failure }) => failure !== undefined);
      throw gameFailure(`the game could not be played: ${message}`, failed?.failure);
    }
  }
}
