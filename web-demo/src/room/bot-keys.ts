// The keys of this tab's bots. They outlast a reload, so that the bots take their seats again.

import { type Room, SeatKey } from 'tickseal/rooms';
import { storedBots } from '../page/storage.js';

export function recallBotKeys(): SeatKey[] {
  return (JSON.parse(storedBots.read() || '[]') as number[][]).map((seed) => new SeatKey(new Uint8Array(seed)));
}

export function rememberBotKeys(keys: SeatKey[]): void {
  storedBots.write(JSON.stringify(keys.map(({ seed }) => [...seed])));
}

/** Whether the room has nobody but this tab's visitor and bots. */
export function holdsEverySeat(room: Room): boolean {
  const own = [SeatKey.forThisTab(), ...recallBotKeys()].map(({ publicKey }) => publicKey);
  return room.state.players.every(({ key }) => key !== null && own.includes(key));
}
