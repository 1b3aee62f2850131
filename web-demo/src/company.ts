import { type Player as Member, SeatKey } from 'tickseal/rooms';
import { recallBotKeys, rememberBotKeys } from './bot-keys.js';
import { createBot } from './bot.js';
import { Player } from './player.js';

const NAMES = ['Bolt', 'Gizmo', 'Pixel', 'Rivet', 'Servo', 'Widget', 'Zip'];

/**
 * The bots that a visitor has brought. Each is a player like any other, with its own key, links
 * and netcode. It only shares the page.
 */
export class Company {
  readonly #bots = new Map<SeatKey, Promise<Player | void>>();
  /** How many are on their way in. */
  #entering = 0;

  /** Brings back those whose seats the room still keeps. */
  constructor(
    private readonly visitor: Player,
    private readonly failed: (error: unknown) => void,
  ) {
    for (const key of recallBotKeys()) {
      const member = visitor.room.state.players.find((player) => player.key === key.publicKey);
      if (member) this.#bring(key, member.name);
    }
  }

  get isEntering(): boolean {
    return this.#entering > 0;
  }

  add(): void {
    this.#bring(new SeatKey(), `Bot ${NAMES[this.#bots.size % NAMES.length]}`);
  }

  async leave(): Promise<void> {
    await Promise.allSettled([...this.#bots.values()].map(async (bot) => (await bot)?.leave()));
  }

  #bring(key: SeatKey, name: string): void {
    const { request, room } = this.visitor;
    // What becomes of the room becomes of the visitor too, who is told once.
    const failed = (error: unknown): void => void (this.visitor.isInRoom && this.failed(error));
    const options = { name, key, isCompany: true, keys: createBot(room.seat), failed };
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
