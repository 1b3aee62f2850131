// The limits of the hub's rooms, so that a game that works on a bus also works there.

import { TicksealError } from '../../error.js';
import {
  MAX_LABEL_CHARS,
  MAX_NAME_CHARS,
  MAX_PLAYER_METADATA_BYTES,
  MAX_REQUEST_BYTES,
  MAX_ROOM_METADATA_BYTES,
  MAX_ROOM_SIZE,
} from '../../generated/rooms.js';
import {
  MAX_DEADLINE_MS,
  MAX_OPTIONS_BYTES,
  MAX_SEATS,
  MAX_TICK_MICROS,
  MIN_DEADLINE_MS,
  MIN_TICK_MICROS,
} from '../../generated/sim.js';
import type { EntryRequest } from '../signaler.js';

export function checkEntry({ verb, game, version = '', code, room }: EntryRequest): void {
  checkText("the game's name", game, 1, MAX_LABEL_CHARS);
  checkText("the game's version", version, 0, MAX_LABEL_CHARS);
  if (code !== undefined || verb === 'join') checkText("the room's code", code, 1, MAX_LABEL_CHARS);
  ensure(room !== undefined || verb === 'join', `${verb} needs a room`);
  if (!room) return;
  const { size, metadata, rules } = room;
  checkRange("a room's size", size, 1, rules ? MAX_SEATS : MAX_ROOM_SIZE);
  checkMetadata(metadata, MAX_ROOM_METADATA_BYTES);
  if (!rules) return;
  ensure(rules.mode === 'mesh', `the mode ${rules.mode} needs a tickseal server: use its hub, or the mode mesh`);
  checkRange('tickMicros', rules.tickMicros, MIN_TICK_MICROS, MAX_TICK_MICROS);
  checkRange('deadlineMs', rules.deadlineMs, MIN_DEADLINE_MS, MAX_DEADLINE_MS);
  checkRange('the length of options', bytesIn(rules.options), 0, MAX_OPTIONS_BYTES);
}

export function checkPlayer({ name = '', metadata }: { name?: string; metadata?: unknown }): void {
  checkText("the player's name", name, 0, MAX_NAME_CHARS);
  checkMetadata(metadata, MAX_PLAYER_METADATA_BYTES);
}

export function checkRequest(json: string): void {
  checkRange("a request's length", bytesIn(json), 0, MAX_REQUEST_BYTES);
}

export function checkMetadata(metadata: unknown, maxBytes: number): void {
  checkRange("the metadata's length", bytesIn(JSON.stringify(metadata ?? null)), 0, maxBytes);
}

function checkText(what: string, text: unknown, min: number, max: number): void {
  const holds =
    typeof text === 'string' && text.trim().length >= min && [...text].length <= max && !/[\p{Cc}\p{Cs}]/u.test(text);
  ensure(holds, `${what} must have from ${min} to ${max} characters, and no control character`);
}

function checkRange(what: string, value: number, min: number, max: number): void {
  ensure(
    Number.isInteger(value) && value >= min && value <= max,
    `${what} is ${value}, and must be from ${min} to ${max}`,
  );
}

function bytesIn(text: string): number {
  return new TextEncoder().encode(text).length;
}

function ensure(holds: boolean, message: string): void {
  if (!holds) throw new TicksealError('bad-request', message);
}
