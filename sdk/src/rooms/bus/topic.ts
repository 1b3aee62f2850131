// What pages say to each other on a bus, where one of them coordinates each room.

import { sha512 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import { Emitter } from '../../emitter.js';
import { type ErrorCode, TicksealError } from '../../error.js';
import { TIMEOUT_MS } from '../signaler.js';
import type { RoomListing } from '../types.js';

/**
 * Anything that can publish text to all who subscribe to a topic, each sender's in order. It resolves
 * once the subscriber would hear the next message. A topic is 32 hexadecimal digits.
 */
export type Bus = (topic: string, subscriber: Subscriber) => Promise<Subscription>;

export interface Subscriber {
  /** It does not matter whether the subscriber's own messages come back. */
  receive(text: string): void;
  /** Messages may have been missed. The subscription is then closed, and another made. */
  lost(): void;
}

export interface Subscription {
  publish(text: string): void;
  close(): void;
}

/** A room as its coordinator shows it to those who look for one. */
export interface Advert {
  listing: RoomListing;
  isPublic: boolean;
  isOpen: boolean;
  /** Whether the asker has a seat in it. */
  isYours: boolean;
}

export type Note =
  // On a room's topic. Of those who seek and find nobody, the least `claim` opens the room.
  | { type: 'seek'; claim?: string }
  | { type: 'here'; players: number }
  | { type: 'alive' }
  | { type: 'bye' }
  | { type: 'request'; id: string; verb: string; json: string }
  | { type: 'answer'; id: string; result?: unknown; error?: { code: ErrorCode; message: string; roomVersion?: string } }
  | { type: 'event'; name: string; data: unknown }
  // On a game's topic.
  | { type: 'browse'; key?: string }
  | { type: 'advert'; advert: Advert };

interface Envelope {
  from: string;
  /** Everybody, if absent. */
  to?: string[];
  note: Note;
}

/** One page's subscription to a topic. A note that is addressed to the page itself is delivered too. */
export class Topic extends Emitter<{ note: [note: Note, from: string]; lost: [] }> {
  readonly id = randomHex(8);
  #subscription?: Subscription;

  static open(bus: Bus, ...name: string[]): Promise<Topic> {
    const topic = new Topic();
    return new Promise((resolve, reject) => {
      const message = 'the signaler cannot be reached: check its URL and the network';
      let isLate = false;
      const timer = setTimeout(() => {
        isLate = true;
        reject(new TicksealError('unreachable', message));
      }, TIMEOUT_MS);
      const subscribe = async (): Promise<void> => {
        topic.#subscription = await bus(digest(name), {
          receive: (text) => topic.#receive(text),
          lost: () => topic.emit('lost'),
        });
        if (isLate) topic.close();
        resolve(topic);
      };
      subscribe()
        .catch((cause: unknown) =>
          reject(cause instanceof TicksealError ? cause : new TicksealError('unreachable', message, { cause })),
        )
        .finally(() => clearTimeout(timer));
    });
  }

  send(note: Note, to?: string[]): void {
    const text = JSON.stringify({ from: this.id, to, note } satisfies Envelope);
    if (!to || to.some((id) => id !== this.id)) this.#subscription?.publish(text);
    if (to?.includes(this.id)) queueMicrotask(() => this.#deliver(JSON.parse(text) as Envelope));
  }

  close(): void {
    this.#subscription?.close();
    this.#subscription = undefined;
  }

  #receive(text: string): void {
    try {
      const envelope = JSON.parse(text) as Envelope;
      if (envelope.from !== this.id && envelope.note.type) this.#deliver(envelope);
    } catch {
      // Somebody else uses the bus too.
    }
  }

  #deliver({ from, to, note }: Envelope): void {
    if (this.#subscription && (to?.includes(this.id) ?? true)) this.emit('note', note, from);
  }
}

/** A name that any bus accepts, and that does not reveal a room's code. */
export function digest(value: unknown): string {
  return bytesToHex(sha512(utf8ToBytes(JSON.stringify(value)))).slice(0, 32);
}

export function randomHex(bytes: number): string {
  return bytesToHex(crypto.getRandomValues(new Uint8Array(bytes)));
}
