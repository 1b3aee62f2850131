// What a session tells its player.

import type { Ending, Match } from '../match/index.js';
import { isStarter, partIn } from '../match/place.js';
import { canBeWatched } from '../match/watch-socket.js';
import type { Player, Room, TicksealError } from '../rooms/index.js';
import type { Status } from './types.js';

/** A page that is only a moment behind is not shown as catching up. */
const FAR_BEHIND_MS = 500;

const ENDINGS: Record<Ending['outcome'], string> = {
  closed: 'The match was given up',
  over: 'The match ended while this page was cut off',
  left: 'You have left the match',
  dropped: 'You were out of reach for too long, and the others play on without you',
  replaced: 'Another tab has taken your seat',
  'sealer-lost': 'The match broke off, because whoever kept its log is gone',
  forged: 'The match broke off, because whoever kept its log falsified it',
};

/** `removal` is why the room was lost, if it was. */
export function endingText({ outcome, result }: Ending, removal?: TicksealError): string {
  if (outcome === 'dropped' && removal?.code === 'kicked') return 'The host has given your seat to another player';
  return outcome === 'closed' && result !== null ? 'The match is over' : ENDINGS[outcome];
}

export function matchStatus(match: Match): Status {
  const { time, seat, header } = match;
  if (time < 0) return { phase: 'countdown', text: `${Math.ceil(-time / 1000)}` };
  const { tick, isStalled, isCatchingUp } = match.statistics();
  const isWaitingForSeat = (): boolean => ['empty', 'left'].includes(match.presence()[seat] ?? '');
  const isFarBehind = time - (tick * header.body.rules.tickMicros) / 1000 > FAR_BEHIND_MS;
  if (isStalled) return { phase: 'stalled', text: 'Waiting for the others…' };
  if (isCatchingUp && (isFarBehind || isWaitingForSeat())) return { phase: 'catching-up', text: 'Catching up…' };
  return { phase: 'playing', text: '' };
}

/** `interruption` is why the player is out of the queue for now. */
export function queueStatus(interruption: TicksealError | undefined, wasStoodUp: boolean): Status {
  if (interruption?.code === 'unreachable') return { phase: 'connecting', text: 'Reconnecting to the queue…' };
  const text = wasStoodUp ? 'Not everybody came: looking for another match…' : 'Looking for a match…';
  return { phase: 'queued', text: interruption ? `Waiting to enter the queue (${interruption.message})` : text };
}

/** What a player's own page has done towards the next round. */
interface Preparation {
  isLoaded: boolean;
  isLinked: boolean;
  isReady: boolean;
  wantsSeat: boolean;
}

/** What keeps this player from playing. */
export function lobbyText(room: Room, { isLoaded, isLinked, isReady, wantsSeat }: Preparation): string {
  const { players, size, minSize = size, round, rules } = room.state;
  if (room.isWatching && wantsSeat) return 'Waiting for a free seat';
  if (!rules) return '';
  const running = round?.isOver ? undefined : round?.header;
  if (room.isWatching)
    return round && running && !canBeWatched(round) ? 'This match cannot be watched' : 'Waiting for a match to watch';
  if (round && partIn(room, round) === 'newcomer')
    return isReady ? 'Joining the match…' : 'A match is on: join it when you are ready';
  if (running && !running.body.joinInProgress && !isStarter(room, running))
    return 'A match has begun without you: waiting for the next';
  if (players.length < minSize) return `Waiting for players: ${players.length} of ${minSize}`;
  const offline = players.filter(({ connected }) => !connected);
  const comeBack = `Waiting for ${namesOf(offline)} to come back`;
  if (players.length - offline.length < minSize) return comeBack;
  if (!isLoaded) return 'Loading the game…';
  if (!isLinked) return 'Connecting to the other players…';
  if (!isReady) return 'Waiting until you are ready';
  if (players.some(({ connected, ready }) => connected && !ready)) return 'Waiting until all are ready';
  if (offline.length > 0) return comeBack;
  // A quick room that is not full gives others some time to come.
  return players.length < size ? `Waiting a moment for more players: ${players.length} of ${size}` : 'Starting…';
}

function namesOf(players: Player[]): string {
  return players.map(({ name, seat }) => name || `player ${seat + 1}`).join(', ');
}
