import { Emitter } from '../../emitter.js';
import { type ErrorCode, TicksealError } from '../../error.js';
import { MAX_ROOM_METADATA_BYTES } from '../../generated/rooms.js';
import { isProof } from '../seat-key.js';
import type { EntryRequest } from '../signaler.js';
import type { Player, RoomState } from '../types.js';
import { checkMetadata, checkPlayer } from './checks.js';
import { Seats } from './seats.js';
import { type Bus, type Note, Topic } from './topic.js';

/** Starts the code of every room that a quick match opens. */
export const QUICK_PREFIX = 'quick-';
/** The coordinator probes the pages: a hidden page answers at once, but its own timers may sleep for a minute. */
const PROBE_MS = 3000;
const MAX_MISSED_PROBES = 4;

/** The arguments of all requests. */
interface Argument {
  game: string;
  version?: string;
  player: { name?: string; metadata?: unknown; key: string; proof: string };
  ready: boolean;
  round?: number;
  data: unknown;
  to?: number;
  seat: number;
  name?: string;
  public?: boolean;
  metadata?: unknown;
}

/** Answers the rooms API for one room, in one player's page. */
export class Coordinator extends Emitter<{ outranked: [] }> {
  readonly #seats: Seats;
  /** The connected players, by their page's id. */
  readonly #members = new Map<string, { player: Player; missedProbes: number }>();
  readonly #timer = setInterval(() => this.#probe(), PROBE_MS);
  #directory?: Promise<Topic | undefined>;

  constructor(
    private readonly bus: Bus,
    private readonly topic: Topic,
    state: RoomState,
    private readonly request: EntryRequest,
  ) {
    super();
    this.#seats = new Seats(state, request);
    topic.on('note', (note, from) => this.#receive(note, from));
    this.#announce();
  }

  close(): void {
    clearInterval(this.#timer);
    void this.#directory?.then((directory) => directory?.close());
  }

  #receive(note: Note, from: string): void {
    const member = this.#members.get(from);
    if (member) member.missedProbes = 0;
    if (note.type === 'seek') this.#announce();
    if (note.type === 'bye') this.#disconnect(from);
    if (note.type === 'request') this.#answer(note, from);
    // Two pages that could not hear each other have both opened the room.
    if (note.type === 'here' && (note.players - this.#members.size || (from < this.topic.id ? 1 : -1)) > 0)
      this.emit('outranked');
  }

  #announce(): void {
    this.topic.send({ type: 'here', players: this.#members.size });
  }

  #probe(): void {
    for (const [id, member] of this.#members) {
      if (id !== this.topic.id && ++member.missedProbes > MAX_MISSED_PROBES) this.#disconnect(id);
    }
    if (this.#seats.sweep()) this.#publish();
    this.#announce();
    this.#advertise();
  }

  #answer({ id, verb, json }: Extract<Note, { type: 'request' }>, from: string): void {
    try {
      this.topic.send({ type: 'answer', id, result: this.#perform(verb, JSON.parse(json) as Argument, from) }, [from]);
    } catch (cause) {
      const { code, message, roomVersion } =
        cause instanceof TicksealError
          ? cause
          : new TicksealError('bad-request', `the argument of ${verb} is malformed`);
      this.topic.send({ type: 'answer', id, error: { code, message, roomVersion } }, [from]);
    }
  }

  #perform(verb: string, argument: Argument, from: string): unknown {
    if (verb === 'time') return this.request.now();
    if (verb === 'challenge') return this.topic.id + from;
    if (verb === 'create' || verb === 'join' || verb === 'quickMatch') return this.#enter(argument, from);
    const player = this.#members.get(from)?.player;
    if (!player) {
      // The page has timed out here, and does not know it.
      this.topic.send({ type: 'bye' }, [from]);
      throw new TicksealError('not-in-room', 'this connection is in no room');
    }
    if (verb === 'send' || verb === 'signal')
      return this.#forward(verb === 'send' ? 'message' : verb, argument, player);
    this.#change(verb, argument, player);
    if (verb === 'leave') this.#members.delete(from);
    return this.#publish();
  }

  #enter({ game, version = '', player: applicant }: Argument, from: string): unknown {
    const { state } = this.#seats;
    const { name = '', metadata = null, key, proof } = applicant;
    checkPlayer(applicant);
    if (!isProof(proof, key, this.topic.id + from))
      throw new TicksealError('bad-proof', "the key did not sign this connection's challenge");
    if (game !== state.game || version !== state.version) {
      const message = `the room plays "${state.game}" version "${state.version}", and this player has "${game}" version "${version}"`;
      const roomVersion = game === state.game ? state.version : undefined;
      throw Object.assign(new TicksealError('version-mismatch', message), { roomVersion });
    }
    const player = this.#seats.admit(key, name, metadata);
    this.#dismiss(player, 'replaced', 'another connection has taken this seat');
    this.#members.set(from, { player, missedProbes: 0 });
    this.#publish();
    return { seat: player.seat, room: state };
  }

  #change(verb: string, argument: Argument, player: Player): void {
    const { state } = this.#seats;
    if (verb === 'ready') return this.#seats.setReady(player, argument.ready === true, argument.round);
    if (verb === 'leave') return this.#seats.free(player);
    if (verb === 'setPlayer') {
      checkPlayer(argument);
      player.name = argument.name ?? player.name;
      player.metadata = argument.metadata ?? player.metadata;
    } else if (player.seat !== state.host) {
      throw new TicksealError('not-host', `only the host may ${verb}`);
    } else if (verb === 'setRoom') {
      checkMetadata(argument.metadata, MAX_ROOM_METADATA_BYTES);
      state.public = argument.public ?? state.public;
      state.metadata = argument.metadata ?? state.metadata;
    } else if (verb === 'kick' && argument.seat !== player.seat) {
      const kicked = this.#playerIn(argument.seat);
      this.#seats.ban(kicked);
      this.#dismiss(kicked, 'kicked', 'the host has removed this player from the room');
    } else {
      throw new TicksealError(
        'bad-request',
        verb === 'kick' ? 'the host cannot kick itself: leave instead' : `there is no request ${verb}`,
      );
    }
  }

  #forward(name: string, { data = null, to }: Argument, sender: Player): void {
    const receiver = to === undefined ? undefined : this.#playerIn(to);
    const receivers = this.#pagesOf((player) => (receiver ? player === receiver : player !== sender));
    this.topic.send({ type: 'event', name, data: { from: sender.seat, data } }, receivers);
  }

  #playerIn(seat: number): Player {
    const player = this.#seats.state.players.find((held) => held.seat === seat);
    if (!player) throw new TicksealError('no-such-seat', `nobody is in seat ${seat}`);
    return player;
  }

  #pagesOf(isWanted: (player: Player) => boolean): string[] {
    return [...this.#members].filter(([, { player }]) => isWanted(player)).map(([id]) => id);
  }

  #dismiss(player: Player, code: ErrorCode, message: string): void {
    const pages = this.#pagesOf((other) => other === player);
    for (const id of pages) this.#members.delete(id);
    this.topic.send({ type: 'event', name: 'removed', data: { code, message } }, pages);
  }

  #disconnect(id: string): void {
    const member = this.#members.get(id);
    if (!member) return;
    this.#members.delete(id);
    this.#seats.drop(member.player);
    this.topic.send({ type: 'bye' }, [id]);
    this.#publish();
  }

  #publish(): void {
    this.topic.send({ type: 'event', name: 'state', data: this.#seats.state }, [...this.#members.keys()]);
    this.#advertise();
  }

  /** Listens to those who look for a room, unless this one is private. A probe tries again what fails. */
  #advertise(): void {
    const { state } = this.#seats;
    const isListed = (): boolean => state.public || state.code.startsWith(QUICK_PREFIX);
    if (this.#directory || !isListed()) return;
    const forget = (): undefined => (this.#directory = undefined);
    this.#directory = Topic.open(this.bus, 'game', state.game).then((directory) => {
      directory.on('lost', () => {
        directory.close();
        forget();
      });
      directory.on('note', (note, from) => {
        if (note.type !== 'browse' || !isListed()) return;
        const { code, version, size, players, metadata } = state;
        const listing = { code, version, size, players: players.length, metadata };
        const isYours = players.some(({ key }) => key === note.key);
        directory.send(
          { type: 'advert', advert: { listing, isPublic: state.public, isOpen: this.#seats.isOpen, isYours } },
          [from],
        );
      });
      return directory;
    }, forget);
  }
}
