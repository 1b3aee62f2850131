import { TicksealError } from '../../error.js';
import { CODE_ALPHABET, CODE_LENGTH } from '../../generated/rooms.js';
import { Connection, refusal, type Signaler, type EntryRequest } from '../signaler.js';
import type { RoomState } from '../types.js';
import { checkEntry, checkRequest } from './checks.js';
import { browse, findCoordinator } from './discovery.js';
import { canonical } from './header.js';
import { Coordinator, QUICK_PREFIX } from './coordinator.js';
import { type Bus, digest, type Note, Topic } from './topic.js';

/** Rooms on any service that can publish and subscribe. One player's page coordinates each, and another takes over when it goes. */
export function busSignaler(bus: Bus): Signaler {
  return {
    async connect(request) {
      checkEntry(request);
      const code = request.code?.trim() ?? (request.verb === 'quickMatch' ? await quickCode(bus, request) : newCode());
      const topic = await Topic.open(
        bus,
        'room',
        code.replace(/[a-z]/g, (letter) => letter.toUpperCase()),
      );
      const state = request.remembered ?? emptyRoom(request, code);
      // A page that remembers the room outranks one that would open it afresh.
      const claim = state && `${request.remembered ? 0 : 1}${topic.id}`;
      const isNew = request.verb === 'create' && request.code === undefined;
      const coordinatorId = isNew ? topic.id : await findCoordinator(topic, claim);
      if (state && coordinatorId === topic.id)
        return new BusConnection(topic, coordinatorId, new Coordinator(bus, topic, state, request));
      if (coordinatorId && request.verb !== 'create') return new BusConnection(topic, coordinatorId);
      topic.close();
      throw refusal(
        coordinatorId
          ? { code: 'code-taken', message: 'there is a room with this code already' }
          : { code: 'no-such-room', message: 'there is no room with this code' },
        true,
      );
    },

    async list(game, version) {
      const open = (await browse(bus, game)).filter(({ isPublic, isOpen }) => isPublic && isOpen);
      return open.map(({ listing }) => listing).filter((listing) => listing.version === (version ?? listing.version));
    },
  };
}

function emptyRoom({ game, version = '', room }: EntryRequest, code: string): RoomState | undefined {
  if (!room) return undefined;
  const { size, metadata = null, rules = null } = room;
  return {
    code,
    game,
    version,
    size,
    public: room.public ?? false,
    metadata,
    rules,
    host: 0,
    players: [],
    round: null,
  };
}

function newCode(): string {
  return Array.from(
    crypto.getRandomValues(new Uint8Array(CODE_LENGTH)),
    (byte) => CODE_ALPHABET[byte % CODE_ALPHABET.length],
  ).join('');
}

/** Players who find no open room all derive the same new code, and so meet. */
async function quickCode(bus: Bus, { game, version = '', room, key }: EntryRequest): Promise<string> {
  const prefix = `${QUICK_PREFIX}${digest(canonical([game, version, room?.size, room?.rules ?? null])).slice(0, 12)}-`;
  const rooms = (await browse(bus, game, key.publicKey)).filter(({ listing }) => listing.code.startsWith(prefix));
  const found = rooms.find(({ isYours }) => isYours) ?? rooms.find(({ isOpen }) => isOpen);
  let number = 0;
  while (rooms.some(({ listing }) => listing.code === prefix + number)) number++;
  return found?.listing.code ?? prefix + number;
}

/** A connection to the page that coordinates the room, which may be this one. */
class BusConnection extends Connection {
  readonly #onPageHide = (): void => this.#lose(false);

  constructor(
    private readonly topic: Topic,
    private readonly coordinatorId: string,
    private readonly coordinator?: Coordinator,
  ) {
    super();
    topic.on('note', (note, from) => from === coordinatorId && this.#receive(note));
    topic.on('lost', () => this.#lose(false));
    coordinator?.on('outranked', () => this.#lose(true));
    globalThis.addEventListener?.('pagehide', this.#onPageHide);
  }

  protected transmit(id: string, verb: string, json: string): void {
    checkRequest(json);
    this.topic.send({ type: 'request', id, verb, json }, [this.coordinatorId]);
  }

  protected dispose(): void {
    globalThis.removeEventListener?.('pagehide', this.#onPageHide);
    this.coordinator?.close();
    this.topic.send({ type: 'bye' });
    this.topic.close();
  }

  #receive(note: Note): void {
    if (note.type === 'event') this.emit('event', note.name, note.data);
    if (note.type === 'answer' && note.error) this.waiter(note.id)?.refuse(note.error);
    else if (note.type === 'answer') this.waiter(note.id)?.resolve(note.result ?? null);
    if (note.type === 'here') this.topic.send({ type: 'alive' }, [this.coordinatorId]);
    if (note.type === 'bye') this.#lose(true);
  }

  #lose(isUrgent: boolean): void {
    this.fail(new TicksealError('unreachable', 'the page that kept the room is out of reach: try again'), isUrgent);
  }
}
