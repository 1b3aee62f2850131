// Writes whatever replay it is told to, with a true chain and true signatures. The same calls give the same bytes.

import { readFileSync } from 'node:fs';
import { keyFrom, signed } from './by-hand.mjs';
import { moduleEngine, startGame } from './by-hand/game.mjs';
import {
  canonical,
  commitmentTo,
  firstLink,
  seedOf,
  sha256,
  shareMessage,
  startersOf,
  toText,
  withAction,
  withInput,
} from './by-hand/values.mjs';

export const GAME = readFileSync(new URL('../fixtures/conformance/game.wasm', import.meta.url));
export const MODULE = sha256(GAME).toString('hex');
export const ZEROS = '00'.repeat(32);
export const SERVER = keyFrom(sha256('server'));
export const keyOf = (id) => keyFrom(sha256(`occupant ${id}`));
export const SHARE = '03'.repeat(32);

const player = (id, { key } = keyOf(id)) => ({ authenticated: true, key, name: `Å${id}`, user: `user-${id}` });
export const occupant = (id, seat) => ({ ...player(id), id, metadata: `[${id}]`, seat });

export class Scribe {
  tick = 0;
  #newcomers = [];
  #actions = [];
  /** By id: each occupant's own hash, and its last input. */
  #own = new Map();

  /** Two players start, and in format 2 a third seat is empty. `keys` has other signers for the starters, by seat. */
  constructor({ format = 1, mode = 'mesh', rules, keys = [], ...changes } = {}) {
    const commitment = commitmentTo(SHARE);
    const share = { share: ZEROS, signature: keyOf(0).sign(shareMessage(commitment, ZEROS)) };
    this.keys = keys;
    this.header = {
      ...{ format, issuer: SERVER.key, match: '01'.repeat(16), seed: '02'.repeat(32), startMs: 0 },
      rules: { deadlineMs: 400, mode, module: MODULE, options: '', tickMicros: 16_667, ...rules },
      sealer: mode === 'mesh' ? 0 : null,
      seats: [0, 1].map((id) => (format === 1 ? player(id, keys[id]) : occupant(id, id))),
      ...(format !== 1 && { bundle: null, joinInProgress: true, size: 3, watchDelayMs: null }),
      ...(rules?.secret && { seed: null, secret: { commitment, shares: [share, null] } }),
      ...changes,
    };
    this.lines = [{ header: this.#signed('header', this.header, null) }];
    this.chain = firstLink(this.header);
    this.current = { number: 0, sealer: this.header.sealer };
    this.seated = [];
    for (const { id, seat } of startersOf(this.header)) this.seated[seat] = id;
    this.step = startGame(moduleEngine(GAME), this.header, seedOf(this.header, SHARE));
    this.seen = this.step.first;
  }

  #signed(kind, body, id) {
    return signed(kind, this.header.match, body, id === null ? SERVER : (this.keys[id] ?? keyOf(id)));
  }

  #link(line, body) {
    this.chain = sha256(this.chain, canonical(body));
    return this.push(line);
  }

  #ownOf(id) {
    if (!this.#own.has(id)) this.#own.set(id, { hash: Buffer.alloc(32) });
    return this.#own.get(id);
  }

  get #sealer() {
    return this.current.occupant ?? this.current.sealer;
  }

  push(line) {
    this.lines.push(line);
    return this;
  }

  /** Seals the same `inputs`, separated by spaces, through `last`. A game that has failed or ended is left as it is. */
  seal(inputs, last = this.tick + 1) {
    while (this.tick < last) {
      const seal = { inputs: inputs.split(' '), tick: ++this.tick };
      this.#link({ seal }, seal);
      for (const [seat, input] of seal.inputs.entries()) {
        const own = this.#ownOf(this.seated[seat]);
        if (input !== own.input) Object.assign(own, { input, hash: withInput(own.hash, input, seal.tick) });
      }
      try {
        if (this.seen.result === null)
          this.seen = this.step(seal.inputs, this.#newcomers.splice(0), this.#actions.splice(0));
      } catch {
        this.step = () => this.seen;
      }
    }
    return this;
  }

  /** A checkpoint by the occupant of each of `seats`, or for null by the server. */
  sign(seats, changes = {}) {
    for (const seat of seats) {
      const id = seat === null ? null : this.seated[seat];
      const { chain, current, tick } = this;
      const body = { ...this.seen, chain: chain.toString('hex'), seat, term: current.number, tick };
      const checkpoint = this.#signed('checkpoint', { ...body, ...(id !== seat && { occupant: id }), ...changes }, id);
      this.push({ checkpoint });
    }
    return this;
  }

  signInputs(id, changes = {}) {
    const body = { hash: this.#ownOf(id).hash.toString('hex'), occupant: id, tick: this.tick, ...changes };
    return this.push({ inputs: this.#signed('inputs', body, id) });
  }

  term(body, signer = body.number % 1000 ? this.#sealer : null) {
    this.current = body;
    return this.#link({ term: this.#signed('term', body, signer) }, body);
  }

  admit(id, seat, signer = null) {
    const body = occupant(id, seat);
    this.seated[seat] = id;
    this.#newcomers.push(body);
    return this.#link({ admission: this.#signed('admission', body, signer) }, body);
  }

  act(seat, number, value) {
    const action = { number, occupant: this.seated[seat], seat, value };
    const own = this.#ownOf(action.occupant);
    own.hash = withAction(own.hash, action, this.tick + 1);
    this.#actions.push(action);
    return this.#link({ action }, action);
  }

  close(signer = this.#sealer) {
    const body = { digest: sha256(this.text).toString('hex'), tick: this.tick };
    return this.push({ close: this.#signed('close', body, signer) });
  }

  get text() {
    return toText(this.lines);
  }
}
