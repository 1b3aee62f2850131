import { TicksealError } from '../../error.js';
import { CODE_ALPHABET, CODE_LENGTH } from '../../generated/rooms.js';
import { Connection, refusal, type Signaler, type Visit } from '../signaler.js';
import type { RoomState } from '../types.js';
import { checkEntry, checkRequest } from './checks.js';
import { browse, findKeeper } from './discovery.js';
import { canonical } from './header.js';
import { Keeper, QUICK_PREFIX } from './keeper.js';
import { type Bus, digest, type Note, Topic } from './topic.js';

/** Rooms on any service that can publish and subscribe. One player's page keeps each, and another takes over when it goes. */
export function busSignaler(bus: Bus): Signaler {
  return {
    async connect(visit) {
      checkEntry(visit);
      const code = visit.code?.trim() ?? (visit.verb === 'quickMatch' ? await quickCode(bus, visit) : newCode());
      const topic = await Topic.open(bus, 'room', code.replace(/[a-z]/g, (letter) => letter.toUpperCase()));
      const state = visit.remembered ?? emptyRoom(visit, code);
      // Whoever remembers the room comes before one who would open it afresh.
      const claim = state && `${visit.remembered ? 0 : 1}${topic.id}`;
      const isNew = visit.verb === 'create' && visit.code === undefined;
      const keeperId = isNew ? topic.id : await findKeeper(topic, claim);
      if (state && keeperId === topic.id) return new BusConnection(topic, keeperId, new Keeper(bus, topic, state, visit));
      if (keeperId && visit.verb !== 'create') return new BusConnection(topic, keeperId);
      topic.close();
      throw refusal(keeperId ? { code: 'code-taken', message: 'there is a room with this code already' } : { code: 'no-such-room', message: 'there is no room with this code' });
    },

    async list(game, version) {
      const open = (await browse(bus, game)).filter(({ isPublic, isOpen }) => isPublic && isOpen);
      return open.map(({ listing }) => listing).filter((listing) => listing.version === (version ?? listing.version));
    },
  };
}

function emptyRoom({ game, version = '', room }: Visit, code: string): RoomState | undefined {
  if (!room) return undefined;
  const { size, metadata = null, rules = null } = room;
  return { code, game, version, size, public: room.public ?? false, metadata, rules, host: 0, players: [], round: null };
}

function newCode(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(CODE_LENGTH)), (byte) => CODE_ALPHABET[byte % CODE_ALPHABET.length]).join('');
}

/** Those who find no open room all come to one new code, and so to each other. */
async function quickCode(bus: Bus, { game, version = '', room, key }: Visit): Promise<string> {
  const prefix = `${QUICK_PREFIX}${digest(canonical([game, version, room?.size, room?.rules ?? null])).slice(0, 12)}-`;
  const rooms = (await browse(bus, game, key.publicKey)).filter(({ listing }) => listing.code.startsWith(prefix));
  const found = rooms.find(({ isYours }) => isYours) ?? rooms.find(({ isOpen }) => isOpen);
  let number = 0;
  while (rooms.some(({ listing }) => listing.code === prefix + number)) number++;
  return found?.listing.code ?? prefix + number;
}

/** To the page that keeps the room, which may be this one. */
class BusConnection extends Connection {
  readonly #onPageHide = (): void => this.#lose(false);

  constructor(
    private readonly topic: Topic,
    private readonly keeperId: string,
    private readonly keeper?: Keeper,
  ) {
    super();
    topic.on('note', (note, from) => from === keeperId && this.#receive(note));
    topic.on('lost', () => this.#lose(false));
    keeper?.on('outranked', () => this.#lose(true));
    globalThis.addEventListener?.('pagehide', this.#onPageHide);
  }

  protected transmit(id: string, verb: string, json: string): void {
    checkRequest(json);
    this.topic.send({ type: 'request', id, verb, json }, [this.keeperId]);
  }

  protected dispose(): void {
    globalThis.removeEventListener?.('pagehide', this.#onPageHide);
    this.keeper?.close();
    this.topic.send({ type: 'bye' });
    this.topic.close();
  }

  #receive(note: Note): void {
    if (note.type === 'event') this.emit('event', note.name, note.data);
    if (note.type === 'answer' && note.error) this.waiter(note.id)?.reject(refusal(note.error));
    else if (note.type === 'answer') this.waiter(note.id)?.resolve(note.result ?? null);
    if (note.type === 'here') this.topic.send({ type: 'alive' }, [this.keeperId]);
    if (note.type === 'bye') this.#lose(true);
  }

  #lose(isUrgent: boolean): void {
    this.fail(new TicksealError('unreachable', 'the page that kept the room is out of reach: try again'), isUrgent);
  }
}
