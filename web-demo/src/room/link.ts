// The page's URL: what it asks for, and the one that invites others.

import type { RoomState } from 'tickseal/rooms';
import { MAX_SEATS, MIN_SEATS, type Mode, MODES, secondsOf } from '../arena/arena.js';

const QUICK_PLAYERS = 4;

export interface Request {
  code: string | null;
  /** Waits in this ladder's queue, which then decides the room and its settings. */
  ladder: string | null;
  mode: Mode;
  /** The number of seats. */
  players: number;
  /** The fewest players with whom a match starts. */
  minPlayers: number;
  seconds: number;
  joinInProgress: boolean;
  /** Its matches are listed on the first screen. */
  isPublic: boolean;
  relayOnly: boolean;
  isBot: boolean;
  /** Readies by itself, and gives free seats to bots. Without a code, it looks for strangers. */
  isQuick: boolean;
  /** Takes no seat unless the visitor asks for one. */
  isWatcher: boolean;
}

/** Throws a sentence on the first parameter that is wrong. */
export function readRequest(params: URLSearchParams): Request {
  const number = (name: string, least: number, most: number, absent: number): number => {
    const value = Number(params.get(name) ?? absent);
    if (Number.isInteger(value) && value >= least && value <= most) return value;
    throw new Error(`the link's "${name}" must be a whole number from ${least} to ${most}`);
  };
  const flag = (name: string): boolean => params.get(name) === '1';
  const asked = params.get('mode') ?? 'mesh';
  const mode = MODES.find((known) => known === asked);
  if (!mode)
    throw new Error(
      `the link asks for the mode "${asked}", and this server plays only "mesh", "refereed" and "hosted"`,
    );
  const code = params.get('room');
  if (flag('watch') && code === null) throw new Error('the link asks to watch, but names no "room"');
  const ladder = params.get('ladder');
  if (ladder !== null && (code !== null || flag('quick')))
    throw new Error('the link names a "ladder", which goes with neither "room" nor "quick"');
  const players = number('players', MIN_SEATS, MAX_SEATS, flag('quick') ? QUICK_PLAYERS : 2);
  return {
    code,
    ladder,
    mode,
    players,
    minPlayers: number('min', 1, players, players),
    seconds: number('seconds', 1, 3600, 60),
    joinInProgress: flag('late'),
    isPublic: flag('public'),
    relayOnly: flag('relay'),
    isBot: flag('bot'),
    isQuick: flag('quick'),
    isWatcher: flag('watch'),
  };
}

/** A room that was there first keeps its own settings, whatever was asked. */
export function asGranted(request: Request, state: RoomState): Request {
  const { code, size, minSize = size, joinInProgress = false, rules } = state;
  return {
    ...request,
    ...(rules && { mode: rules.mode, seconds: secondsOf(rules) }),
    code,
    players: size,
    minPlayers: minSize,
    joinInProgress,
    isPublic: state.public,
  };
}

export function linkTo(request: Request): string {
  const { code, ladder, players, minPlayers, mode, seconds } = request;
  const room = {
    ...(code !== null && { room: code }),
    players: `${players}`,
    ...(minPlayers < players && { min: `${minPlayers}` }),
    mode,
    seconds: `${seconds}`,
  };
  // The queue sends a reloaded page back to its match.
  const params = new URLSearchParams(ladder === null ? room : { ladder });
  const flags = {
    late: request.joinInProgress,
    public: request.isPublic,
    relay: request.relayOnly,
    bot: request.isBot,
    quick: request.isQuick,
    watch: request.isWatcher,
  };
  for (const [flag, isSet] of Object.entries(flags)) if (isSet) params.set(flag, '1');
  return `${location.origin}/?${params}`;
}

/** It holds the room's settings, so that it still works after the room has emptied. */
export function inviteLink(request: Request, { isWatcher = false } = {}): string {
  return linkTo({ ...request, isBot: false, isQuick: false, isWatcher });
}

/** A visitor who hides their address goes on hiding it. */
export function homeLink({ relayOnly }: Request): string {
  return relayOnly ? '/?relay=1' : '/';
}
