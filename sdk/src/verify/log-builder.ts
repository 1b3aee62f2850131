import {
  FORMAT_1,
  FORMAT_2,
  MAX_ACTION_BYTES,
  MAX_COMMAND_BYTES,
  MAX_OCCUPANTS,
  MAX_SEATS,
  MAX_TICK_ACTIONS,
  MAX_TICK_MICROS,
  MAX_TICKS,
  MIN_TICK_MICROS,
} from '../generated/sim.js';
import { type FullLog, inputAt, type LoggedAction, type Occupancy } from './replay-log.js';
import { secretSeed } from './secret-seed.js';

const INPUT = new RegExp(`^(?:missing|away|left|(?:[0-9a-f]{2}){0,${MAX_COMMAND_BYTES}})$`);
const HASH = /^[0-9a-f]{64}$/;

type Fields = Record<string, unknown>;

/** Builds a log from the lines of a file or of a live match. It throws at a line that cannot be where it is. */
export class LogBuilder {
  log: FullLog;
  readonly #format: unknown;
  /** By seat, its last occupant. */
  #seated: (Occupancy | undefined)[] = [];
  /** Admitted since the last seal. They count from the next, and never if there is none. */
  #admitted: Occupancy[] = [];
  /** The same for actions. */
  #acted: LoggedAction[] = [];
  /** For each starter of a secret match, its share or null. */
  readonly #shares: (string | null)[];

  constructor(firstLine: string) {
    const line = parse(firstLine);
    const header = fields(line.log ?? fields(line.header).body);
    this.#format = header.format;
    this.#shares = readShares(header);
    this.log = readHeader(header, this.#shares);
    this.#seatAll();
  }

  add(text: string, number: number): void {
    const [line, { log }] = [parse(text), this];
    if (log.isClosed) throw new Error('it comes after the close');
    if (log.secret && !log.seed) {
      this.#reveal(log.secret.commitment, fields(line.reveal));
    } else if (line.seal) {
      this.#seal(fields(line.seal), number);
    } else if (line.repeat && this.#format === FORMAT_2) {
      this.#repeat(fields(line.repeat), number);
    } else if (line.admission && this.#format === FORMAT_2) {
      this.#admit(fields(fields(line.admission).body));
    } else if (line.action && this.#format === FORMAT_2) {
      this.#act(fields(line.action));
    } else if (line.checkpoint ?? line.claim) {
      const { tick, seat = null, state } = fields(line.claim ?? fields(line.checkpoint).body);
      if (tick === log.ticks && typeof state === 'string' && (seat === null || isWithin(seat, 0, log.names.length - 1)))
        log.checkpoints.push({ tick, seat, state });
    } else if (line.close) {
      if (fields(fields(line.close).body).tick !== log.ticks)
        throw new Error(`it is not the close of tick ${log.ticks}`);
      log.isClosed = true;
    } else if (!line.term && !(line.inputs && this.#format === FORMAT_2)) {
      throw new Error('it is not a seal or any other line of this format');
    }
  }

  /** Forgets all that follows the seal of `ticks`. `log` is then a new object, since a log in use may only grow. */
  cutBack(ticks: number): void {
    const { log } = this;
    this.log = {
      ...log,
      ticks,
      names: log.names.map(() => ''),
      occupants: log.occupants
        .filter(({ joinedAt }) => joinedAt <= ticks)
        .map((occupant) => ({ ...occupant, leftAt: (occupant.leftAt ?? 0) > ticks ? null : occupant.leftAt })),
      inputs: log.inputs.map((runs) => runs.filter(({ tick }) => tick <= ticks)),
      actions: log.actions.filter(({ tick }) => tick <= ticks),
      checkpoints: log.checkpoints.filter(({ tick }) => tick <= ticks),
      sealLines: log.sealLines.slice(0, ticks),
    };
    [this.#admitted, this.#acted] = [[], []];
    this.#seatAll();
  }

  #seatAll(): void {
    this.#seated = [];
    for (const occupant of this.log.occupants) this.#seat(occupant);
  }

  #seat(occupant: Occupancy): void {
    this.#seated[occupant.seat] = occupant;
    this.log.names[occupant.seat] = occupant.name;
  }

  #seal({ tick, inputs }: Fields, number: number): void {
    const { log } = this;
    if (tick !== log.ticks + 1) throw new Error(`it is not the seal of tick ${log.ticks + 1}`);
    if (tick > MAX_TICKS) throw new Error(`a match has at most ${MAX_TICKS} ticks`);
    if (!Array.isArray(inputs) || inputs.length !== log.names.length || !inputs.every(isInput))
      throw new Error('it does not have one input for each seat');
    for (const occupant of this.#admitted.splice(0)) {
      log.occupants.push(occupant);
      this.#seat(occupant);
    }
    log.actions.push(...this.#acted.splice(0));
    log.ticks = tick;
    log.sealLines.push(number);
    log.inputs.forEach((runs, seat) => {
      const [input, occupant] = [inputs[seat] ?? '', this.#seated[seat]];
      if (runs.at(-1)?.input !== input) runs.push({ tick, input });
      if (occupant && input === 'left') occupant.leftAt ??= tick;
    });
  }

  #repeat({ tick }: Fields, number: number): void {
    const { log } = this;
    if (log.ticks === 0 || !isWithin(tick, log.ticks + 1, MAX_TICKS))
      throw new Error(`it does not repeat a seal up to a later tick, of at most ${MAX_TICKS}`);
    // The first may be the one in which a newcomer or an action counts. The rest change nothing.
    this.#seal({ tick: log.ticks + 1, inputs: log.names.map((_, seat) => inputAt(log, seat, log.ticks)) }, number);
    for (; log.ticks < tick; log.ticks++) log.sealLines.push(number);
  }

  #admit(body: Fields): void {
    const { log } = this;
    const occupant = readOccupant(body, log.names.length, log.ticks + 1);
    if (this.#seated[occupant.seat]?.leftAt === null || this.#admitted.some(({ seat }) => seat === occupant.seat))
      throw new Error(`it admits a player to seat ${occupant.seat}, which is taken`);
    if (log.occupants.length + this.#admitted.length >= MAX_OCCUPANTS)
      throw new Error(`a match has at most ${MAX_OCCUPANTS} players`);
    this.#admitted.push(occupant);
  }

  #act({ seat, value }: Fields): void {
    if (!isWithin(seat, 0, this.log.names.length - 1) || !isAction(value))
      throw new Error(`it is not an action of a seat, with up to ${MAX_ACTION_BYTES} bytes of JSON`);
    if (this.#acted.length === MAX_TICK_ACTIONS) throw new Error(`a tick has at most ${MAX_TICK_ACTIONS} actions`);
    this.#acted.push({ tick: this.log.ticks + 1, seat, value });
  }

  #reveal(commitment: string, { share }: Fields): void {
    if (!isHash(share)) throw new Error("it does not reveal the server's share of the seed");
    this.log.seed = secretSeed(commitment, share, this.#shares.filter(isHash));
  }
}

/** A replay's header or a plain log's, which has its rules among its own fields, and only a number of seats. */
function readHeader(header: Fields, shares: (string | null)[]): FullLog {
  const { format, seed, seats, bundle, rules = header } = header;
  const { module, options, tickMicros, mode } = fields(rules);
  if (typeof format === 'number' && format > FORMAT_2)
    throw new Error(`it has format ${format}, and only formats up to ${FORMAT_2} are known here`);
  const isListed = Array.isArray(seats);
  const size = format === FORMAT_2 ? header.size : isListed ? seats.length : seats;
  const { commitment } = fields(header.secret);
  const isSecret = format === FORMAT_2 && isListed && isHash(commitment) && shares.length === seats.length;
  const isSound =
    (format === FORMAT_1 || (format === FORMAT_2 && isListed && seats.length <= MAX_SEATS)) &&
    typeof module === 'string' &&
    typeof options === 'string' &&
    (isSecret || isHash(seed));
  if (!isSound || !isWithin(size, 1, MAX_SEATS) || !isWithin(tickMicros, MIN_TICK_MICROS, MAX_TICK_MICROS))
    throw new Error('it is not a header');
  const starters =
    format === FORMAT_2
      ? (seats as unknown[]).map(fields)
      : Array.from({ length: size }, (_, seat) => ({ ...fields(fields(seats)[seat]), seat }));
  const occupants = starters.map((starter) => readOccupant(starter, size, 0));
  const sharers = occupants.filter((_, index) => shares[index]).map(({ seat }) => seat);
  return {
    module,
    bundle: isHash(bundle) ? bundle : null,
    options,
    seed: !isSecret && isHash(seed) ? seed : '',
    secret: isSecret ? { commitment, shares: sharers } : null,
    tickMicros,
    mode: typeof mode === 'string' ? mode : null,
    names: Array<string>(size).fill(''),
    occupants,
    ticks: 0,
    inputs: Array.from({ length: size }, () => []),
    actions: [],
    checkpoints: [],
    sealLines: [],
    isClosed: false,
    flaw: null,
  };
}

function readShares({ secret }: Fields): (string | null)[] {
  const { shares } = fields(secret);
  return (Array.isArray(shares) ? shares : []).map(fields).map(({ share }) => (isHash(share) ? share : null));
}

function readOccupant({ seat, name, user, metadata }: Fields, size: number, joinedAt: number): Occupancy {
  if (!isWithin(seat, 0, size - 1)) throw new Error('it puts a player in a seat that the match does not have');
  return {
    seat,
    name: typeof name === 'string' ? name : '',
    user: typeof user === 'string' ? user : '',
    metadata: typeof metadata === 'string' ? metadata : 'null',
    joinedAt,
    leftAt: null,
  };
}

function parse(line: string): Fields {
  try {
    return fields(JSON.parse(line));
  } catch {
    throw new Error('it is cut off, or is not JSON');
  }
}

function fields(value: unknown): Fields {
  return typeof value === 'object' && value !== null ? (value as Fields) : {};
}

function isHash(value: unknown): value is string {
  return typeof value === 'string' && HASH.test(value);
}

function isAction(value: unknown): value is string {
  if (typeof value !== 'string' || new TextEncoder().encode(value).length > MAX_ACTION_BYTES) return false;
  try {
    JSON.parse(value);
    return true;
  } catch {
    return false;
  }
}

function isInput(value: unknown): value is string {
  return typeof value === 'string' && INPUT.test(value);
}

function isWithin(value: unknown, least: number, most: number): value is number {
  return typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most;
}
