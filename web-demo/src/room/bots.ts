import { type Player as Member, SeatKey } from 'tickseal/rooms';
import { recallBotKeys, rememberBotKeys } from './bot-keys.js';
import { createBot } from '../arena/bot.js';
import { Player } from './player.js';

const NAMES = ['Bolt', 'Gizmo', 'Pixel', 'Rivet', 'Servo', 'Widget', 'Zip'];

/**
 * The bots that a player has added. Each is a player like any other, with its own key, links
 * and netcode. It only shares the page.
 */
export class Bots {
  readonly #bots = new Map<SeatKey, Promise<Player | void>>();
  /** How many bots are still joining the room. */
  #entering = 0;

  /** Rejoins the bots from before a reload, if the room still has their seats. */
  constructor(
    private readonly owner: Player,
    private readonly failed: (error: unknown) => void,
  ) {
    for (const key of recallBotKeys()) {
      const member = owner.room.state.players.find((player) => player.key === key.publicKey);
      if (member) this.#join(key, member.name);
    }
  }

  get isEntering(): boolean {
    return this.#entering > 0;
  }

  add(): void {
    this.#join(new SeatKey(), `Bot ${NAMES[this.#bots.size % NAMES.length]}`);
  }

  async leave(): Promise<void> {
    await Promise.allSettled([...this.#bots.values()].map(async (bot) => (await bot)?.leave()));
  }

  #join(key: SeatKey, name: string): void {
    const { request, room } = this.owner;
    // If the room has closed, the owner has been shown that error already.
    const failed = (error: unknown): void => void (this.owner.isInRoom && this.failed(error));
    const options = { name, key, isAddedBot: true, keys: createBot(room.seat), failed };
    this.#entering++;
    const bot = Player.enter({ ...request, isBot: true }, options)
      // A person who was quicker to the last seat is no failure.
      .catch((error: { code?: string }) => (error.code === 'room-full' ? undefined : failed(error)))
      .finally(() => this.#entering--);
    this.#bots.set(key, bot);
    rememberBotKeys([...this.#bots.keys()]);
  }
}

export function isBot({ metadata }: Member): boolean {
  return (metadata as { bot?: unknown } | null)?.bot === true;
}
