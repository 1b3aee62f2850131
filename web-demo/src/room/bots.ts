import type { Session } from 'tickseal/play';
import { type Player, type Room, SeatKey } from 'tickseal/rooms';
import { createBot } from '../arena/bot.js';
import { recallBotKeys, rememberBotKeys } from './bot-keys.js';
import { asGranted, type Request } from './link.js';
import { isMatchOn, playArena } from './session.js';

const NAMES = ['Bolt', 'Gizmo', 'Pixel', 'Rivet', 'Servo', 'Widget', 'Zip'].map((name) => `Bot ${name}`);

interface Bot {
  key: SeatKey;
  name: string;
  session: Session;
}

interface Owner {
  room: Room;
  request: Request;
  /** Whether the page goes back into a match that its reload has interrupted. */
  resumes: boolean;
  failed(error: unknown): void;
}

/**
 * The bots that a player has added. Each is a player like any other, with its own key, links
 * and netcode. It only shares the page.
 */
export class Bots {
  readonly #bots = new Set<Bot>();

  /** Rejoins the bots from before a reload, if the room still has their seats. */
  constructor(private readonly owner: Owner) {
    for (const key of recallBotKeys()) {
      const member = owner.room.state.players.find((player) => player.key === key.publicKey);
      if (member) this.#join(key, member.name);
    }
  }

  get size(): number {
    return this.#bots.size;
  }

  get isEntering(): boolean {
    return [...this.#bots].some(({ session }) => !session.room);
  }

  add(): void {
    const taken = [...this.#bots, ...this.owner.room.state.players].map(({ name }) => name);
    this.#join(new SeatKey(), NAMES.find((name) => !taken.includes(name)) ?? 'Bot');
  }

  /**
   * Frees seats for so many people, as soon as they could take them. The bots in the last seats go, whichever page has
   * them, so that two pages do not both make room for one person.
   */
  makeRoomFor(people: number): void {
    const { state } = this.owner.room;
    const lacking = people - (state.size - state.players.length);
    if (lacking <= 0 || (isMatchOn(state) && !state.joinInProgress)) return;
    const online = state.players.filter((player) => isBot(player) && player.connected);
    const leaving = online.slice(-lacking).map(({ key }) => key);
    for (const bot of this.#bots) if (leaving.includes(bot.key.publicKey)) void this.#dismiss(bot);
  }

  async leave(): Promise<void> {
    await Promise.all([...this.#bots].map((bot) => this.#dismiss(bot)));
  }

  #join(key: SeatKey, name: string): void {
    const { request, room, resumes } = this.owner;
    const session = playArena(
      { ...asGranted(request, room.state), isBot: true },
      createBot(() => room.seat),
      { name, key, metadata: { bot: true }, watch: false, autoReady: 'always', resume: () => resumes },
    );
    const bot = { key, name, session };
    session.on('error', (error) => {
      // What a bot survives, its owner meets too, and is told of.
      if (!session.error) return;
      this.#forget(bot);
      // A person who was quicker to the last seat is no failure.
      if (!room.isClosed && !['room-full', 'in-progress', 'no-such-room'].includes(error.code))
        this.owner.failed(error);
    });
    this.#bots.add(bot);
    this.#remember();
  }

  async #dismiss(bot: Bot): Promise<void> {
    await bot.session.leave();
    this.#forget(bot);
  }

  #forget(bot: Bot): void {
    this.#bots.delete(bot);
    this.#remember();
  }

  #remember(): void {
    rememberBotKeys([...this.#bots].map(({ key }) => key));
  }
}

export function isBot({ metadata }: Player): boolean {
  return (metadata as { bot?: unknown } | null)?.bot === true;
}
