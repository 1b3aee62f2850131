// The page's URL: what it asks for, and the one that invites others.

import type { RoomState } from 'tickseal/rooms';
import { MAX_SEATS, MIN_SEATS, type Mode, secondsOf } from '../arena/arena.js';

const MODES: Mode[] = ['mesh', 'refereed', 'hosted'];
const QUICK_PLAYERS = 4;

export interface Request {
  code: string | null;
  mode: Mode;
  players: number;
  seconds: number;
  relayOnly: boolean;
  isBot: boolean;
  /** Readies by itself, and gives free seats to bots. Without a code, it looks for strangers. */
  isQuick: boolean;
}

/** Throws a sentence on the first parameter that is wrong. */
export function readRequest(params: URLSearchParams): Request {
  const number = (name: string, least: number, most: number, absent: number): number => {
    const value = Number(params.get(name) ?? absent);
    if (Number.isInteger(value) && value >= least && value <= most) return value;
    throw new Error(`the link's "${name}" must be a whole number from ${least} to ${most}`);
  };
  const asked = params.get('mode') ?? 'mesh';
  const mode = MODES.find((known) => known === asked);
  if (!mode)
    throw new Error(
      `the link asks for the mode "${asked}", and this server plays only "mesh", "refereed" and "hosted"`,
    );
  const isQuick = params.get('quick') === '1';
  return {
    code: params.get('room'),
    mode,
    players: number('players', MIN_SEATS, MAX_SEATS, isQuick ? QUICK_PLAYERS : 2),
    seconds: number('seconds', 1, 3600, 60),
    relayOnly: params.get('relay') === '1',
    isBot: params.get('bot') === '1',
    isQuick,
  };
}

/** A room that was there first keeps its own settings, whatever was asked. */
export function asGranted(request: Request, { code, size, rules }: RoomState): Request {
  if (!rules) throw new Error('this room was not opened by the arena');
  return { ...request, code, mode: rules.mode, players: size, seconds: secondsOf(rules) };
}

export function linkTo({ code, players, mode, seconds, relayOnly, isBot, isQuick }: Request): string {
  const params = new URLSearchParams({
    ...(code !== null && { room: code }),
    players: `${players}`,
    mode,
    seconds: `${seconds}`,
  });
  for (const [flag, isSet] of Object.entries({ relay: relayOnly, bot: isBot, quick: isQuick })) {
    if (isSet) params.set(flag, '1');
  }
  return `${location.origin}/?${params}`;
}

/** It holds the room's settings, so that it still works after the room has emptied. */
export function inviteLink(request: Request): string {
  return linkTo({ ...request, isBot: false, isQuick: false });
}
