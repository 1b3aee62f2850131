// The order, the chain and the signatures of a replay, which need no game.

import { hasValidTexts, isJson } from './shapes.mjs';
import {
  canonical,
  commitmentTo,
  firstLink,
  isSignedBy,
  message,
  sha256,
  shareMessage,
  sizeOf,
  startersOf,
  toText,
  withAction,
  withInput,
} from './values.mjs';

export class Tampered extends Error {}

function demand(holds, what) {
  if (!holds) throw new Tampered(what);
}

/** Where a line belongs between two seals. A checkpoint of seat `n` has the place `n`, and inputs go up by id. */
const PLACES = { seal: -2, serversCheckpoint: -1, inputs: 256, term: 512, admission: 513, action: 514 };

const depthOf = (value) =>
  value !== null && typeof value === 'object' ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Follows the lines of a signed replay, with a method for each kind. */
class Audit {
  tick = 0;
  place = PLACES.seal;
  isClosed = false;
  /** The actions since the last seal. */
  actions = [];

  constructor(lines) {
    const { header } = lines[0];
    this.lines = lines;
    this.body = header.body;
    this.server = { key: this.body.issuer };
    this.chain = firstLink(this.body);
    /** By id: all whose keys are known. `last` is the latest checkpoint of each, and `isSeated` whether a seal has it. */
    this.occupants = new Map();
    /** By seat: its latest occupant. */
    this.seats = Array(sizeOf(this.body)).fill(null);
    for (const starter of startersOf(this.body)) this.seat(starter).isSeated = true;
    this.current = { number: 0, sealer: this.body.sealer };
    this.demandSignature('header', header, this.server);
    const { commitment, shares = [] } = this.body.secret ?? {};
    for (const [index, given] of shares.entries()) {
      const { key } = this.body.seats[index];
      demand(!given || isSignedBy(key, shareMessage(commitment, given.share), given.signature), 'a forged share');
    }
  }

  seat(body) {
    const occupant = { ...body, hasLeft: false, actionCount: 0, actionBytes: 0, own: Buffer.alloc(32) };
    this.occupants.set(body.id, occupant);
    return (this.seats[body.seat] = occupant);
  }

  /** Whom a checkpoint or a term means. */
  named(seat, id) {
    if (seat === null) return id === undefined ? this.server : null;
    const occupant = this.occupants.get(id ?? seat);
    return occupant?.seat === seat && id !== seat ? occupant : null;
  }

  get sealer() {
    return this.named(this.current.sealer, this.current.occupant);
  }

  demandSignature(kind, { body, signature }, signer) {
    demand(signer && isSignedBy(signer.key, message(kind, this.body.match, body), signature), `a forged ${kind}`);
  }

  couldAdmit(seat, id) {
    return this.body.joinInProgress && seat < this.seats.length && id >= this.seats.length && id < 256;
  }

  link(kind, body) {
    demand(kind === 'seal' || this.place <= PLACES[kind], `a misplaced ${kind}`);
    [this.chain, this.place] = [sha256(this.chain, canonical(body)), PLACES[kind]];
  }

  follow(line, index) {
    const [[kind, value]] = Object.entries(line);
    demand(!this.isClosed, 'a line after the close');
    demand((kind === 'reveal') === (index === 1 && 'secret' in this.body), 'a missing or misplaced reveal');
    demand(!['header', 'log', 'claim'].includes(kind), `a misplaced ${kind}`);
    this[kind](value, index);
  }

  reveal({ share }) {
    demand(commitmentTo(share) === this.body.secret.commitment, 'another share');
  }

  seal(seal) {
    demand(seal.tick === ++this.tick && seal.inputs.length === this.seats.length, 'a misplaced seal');
    for (const [seat, occupant] of this.seats.entries()) {
      const [input, hasLeft] = [seal.inputs[seat], seal.inputs[seat] === 'left'];
      demand(hasLeft || (occupant && !occupant.hasLeft), 'an empty seat plays');
      if (!occupant) continue;
      if (input !== occupant.input) occupant.own = withInput(occupant.own, input, seal.tick);
      Object.assign(occupant, { input, hasLeft, isSeated: true });
    }
    for (const { seat } of this.actions.splice(0)) demand(!this.seats[seat].hasLeft, 'an action of one who has left');
    this.link('seal', seal);
  }

  checkpoint(signed) {
    const { chain, occupant, result, seat, term, tick } = signed.body;
    const [signer, place] = [this.named(seat, occupant), seat ?? PLACES.serversCheckpoint];
    this.demandSignature('checkpoint', signed, signer);
    demand(seat === null || signer === this.seats[seat], 'a checkpoint of an earlier occupant');
    demand(term === this.current.number && tick === this.tick && place > this.place, 'a misplaced checkpoint');
    demand(!signer.hasSignedOff, 'a checkpoint after an ending or a departure');
    demand(chain === this.chain.toString('hex'), 'another chain');
    Object.assign(signer, { last: signed.body, hasSignedOff: result !== null || signer.hasLeft });
    this.place = place;
  }

  inputs(signed) {
    const { hash, occupant, tick } = signed.body;
    const [signer, place] = [this.occupants.get(occupant), PLACES.inputs + occupant];
    this.demandSignature('inputs', signed, signer);
    demand(this.body.rules.mode === 'hosted' && signer === this.seats[signer.seat], 'inputs of nobody who plays');
    demand(tick === this.tick && place > this.place, 'misplaced inputs');
    demand(hash === signer.own.toString('hex'), 'other inputs');
    this.place = place;
  }

  term(signed) {
    const [next, last] = [signed.body, this.current];
    const isGrant = next.number % 1000 === 0;
    const isAnother = (next.occupant ?? next.sealer) !== (last.occupant ?? last.sealer);
    demand(last.sealer !== null && next.number > last.number, 'a term that does not rise');
    demand(isGrant || (next.number === last.number + 1 && isAnother), 'no hand-over');
    demand(
      'occupant' in next ? this.couldAdmit(next.sealer, next.occupant) : this.named(next.sealer),
      'no such sealer',
    );
    this.demandSignature('term', signed, isGrant ? this.server : this.sealer);
    this.link('term', (this.current = next));
  }

  admission(signed) {
    const { id, seat } = signed.body;
    demand(this.couldAdmit(seat, id) && hasValidTexts(signed.body) && !this.occupants.has(id), 'no valid admission');
    demand(!this.seats[seat] || (this.seats[seat].hasLeft && this.seats[seat].id < id), 'the seat is taken');
    this.demandSignature('admission', signed, this.server);
    this.link('admission', signed.body);
    this.seat(signed.body);
  }

  action(action) {
    const actor = this.seats[action.seat];
    demand(actor?.id === action.occupant && action.number === ++actor.actionCount, 'not the next action');
    const { value } = action;
    demand(Buffer.byteLength(value) <= 4096 && isJson(value) && depthOf(JSON.parse(value)) <= 64, 'no valid value');
    this.actions.push(action);
    actor.actionBytes += Buffer.byteLength(toText([{ action }]));
    const ofTick = sum(this.actions.map((each) => Buffer.byteLength(each.value)));
    const ofSeat = sum([...this.occupants.values()].map((each) => (each.seat === actor.seat ? each.actionBytes : 0)));
    demand(this.actions.length <= 64 && ofTick <= 8192, 'too much in one tick');
    demand(actor.actionBytes <= 2 << 20 && ofSeat <= 3 << 20, 'too much from one seat');
    actor.own = withAction(actor.own, action, this.tick + 1);
    this.link('action', action);
  }

  close(signed, index) {
    const digest = sha256(toText(this.lines.slice(0, index))).toString('hex');
    this.demandSignature('close', signed, this.sealer);
    demand(signed.body.digest === digest && signed.body.tick === this.tick, 'the close is of other lines');
    this.isClosed = true;
  }
}

/** Gives whether a replay is closed, and what the server and each occupant signed last. Throws `Tampered`. */
export function audit(lines) {
  const audit = new Audit(lines);
  for (let index = 1; index < lines.length; index++) audit.follow(lines[index], index);
  const { isClosed, server, occupants } = audit;
  return { isClosed, server, occupants: [...occupants.values()].filter((each) => each.isSeated) };
}

/** The same for a plain log, which has only an order. */
export function auditPlain([{ log }, ...lines]) {
  let last = { inputs: Array(log.seats).fill(''), tick: 0 };
  for (const { seal, claim } of lines) {
    if (claim?.tick === last.tick) continue;
    demand(seal?.tick === last.tick + 1 && seal.inputs.length === log.seats, 'a misplaced line');
    for (const [seat, input] of last.inputs.entries())
      demand(input !== 'left' || seal.inputs[seat] === 'left', 'an empty seat plays');
    last = seal;
  }
}
