// The page's URL: what it asks for, and the one that invites others.

export interface Request {
  code: string | null;
  players: number;
  seconds: number;
  relayOnly: boolean;
  isBot: boolean;
}

/** Throws a sentence on the first parameter that is wrong. */
export function readRequest(search: string): Request {
  const params = new URLSearchParams(search);
  const number = (name: string, least: number, most: number, absent: number): number => {
    const value = Number(params.get(name) ?? absent);
    if (Number.isInteger(value) && value >= least && value <= most) return value;
    throw new Error(`the link's "${name}" must be a whole number from ${least} to ${most}`);
  };
  const mode = params.get('mode') ?? 'mesh';
  if (mode !== 'mesh') throw new Error(`the link asks for the mode "${mode}", and this server plays only "mesh"`);
  return {
    code: params.get('room'),
    players: number('players', 2, 8, 2),
    seconds: number('seconds', 1, 3600, 60),
    relayOnly: params.get('relay') === '1',
    isBot: params.get('bot') === '1',
  };
}

/** It holds the room's settings, so that it still works after the room has emptied. */
export function inviteLink(code: string, { players, seconds, relayOnly }: Request): string {
  const params = new URLSearchParams({ room: code, players: `${players}`, seconds: `${seconds}` });
  if (relayOnly) params.set('relay', '1');
  return `${location.origin}/?${params}`;
}
