// A scene's options and status, which are those of `play` under the scene's names.

import type { GameRules, Impairment, MatchOptions } from '../match/index.js';
import type { MeshOptions } from '../mesh/index.js';
import type { Phase, PlayOptions, Status as PlayStatus } from '../play/index.js';
import type { EntryOptions } from '../rooms/index.js';

export interface SceneOptions<Options = string>
  extends
    Omit<EntryOptions, 'game' | 'version'>,
    MeshOptions,
    Pick<MatchOptions, 'debug' | 'inputDelay' | 'history' | 'drawDelayMs' | 'whenHidden'> {
  /** The room to join, or to open. Without one, a quick match with strangers. */
  code?: string;
  /** By default 2. */
  players?: number;
  rules?: GameRules<Options>;
  /** A worse network, to try the game on. */
  impairment?: Impairment;
  /** The further options of `play`. Unless `watch` is set here, a scene that gets no seat fails. */
  playOptions?: Pick<PlayOptions, 'room' | 'watch' | 'autoReady' | 'create' | 'filter' | 'ladder' | 'seat' | 'loading'>;
}

export interface Status {
  phase: Exclude<Phase, 'queued' | 'lobby'> | 'waiting';
  /** In English, for the player. It is empty while playing. */
  text: string;
}

/** A scene's data may hold anything of the game's own besides, so only what a scene knows is passed on. */
const PASSED_ON = [
  ...(['server', 'signaler', 'login', 'name', 'metadata', 'key', 'code', 'rules', 'impairment'] as const),
  ...(['relayOnly', 'token', 'region', 'iceServers'] as const),
  ...(['debug', 'inputDelay', 'history', 'drawDelayMs', 'whenHidden'] as const),
];

export function toPlayOptions(options: SceneOptions<unknown>): Omit<PlayOptions, 'game'> {
  const { players, playOptions } = options;
  const passedOn = Object.fromEntries(PASSED_ON.map((name) => [name, options[name]]));
  return { ...passedOn, watch: false, ...playOptions, room: { size: players, ...playOptions?.room } };
}

export function toSceneStatus({ phase, text }: PlayStatus): Status {
  return { phase: phase === 'queued' || phase === 'lobby' ? 'waiting' : phase, text };
}
