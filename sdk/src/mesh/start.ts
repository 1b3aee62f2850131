import { TicksealError } from '../error.js';
import type { Round } from '../rooms/index.js';
import type { Mesh } from './mesh.js';

/** Says `ready` whenever enough players are there and linked, and resolves at the instant at which the round starts. */
export function agreeOnStart(mesh: Mesh, timeoutMs: number): Promise<Round> {
  const { room } = mesh;
  const stops: (() => void)[] = [];
  const started = new Promise<Round>((resolve, reject) => {
    let isAgreed = false;
    let timer = setTimeout(
      () => reject(new TicksealError('timeout', 'the room was not full and ready in time: invite more players')),
      timeoutMs,
    );
    const updateReady = (): void => {
      const { players, size, minSize = size, round } = room.state;
      // A room that may start below its size does so without those who stay offline.
      const needed = players.filter(({ connected }) => connected || minSize === size);
      const isLinked = needed.every(({ seat }) => seat === room.seat || mesh.seats.includes(seat));
      // After a round, `ready` also opens a room that has lost a player.
      const isDue = needed.length >= minSize ? isLinked : round !== null;
      const isSaid = players.some(({ seat, ready }) => seat === room.seat && ready);
      if (isAgreed || !room.isOnline || room.isWatching || isDue === isSaid) return;
      room.ready(isDue).catch((error: TicksealError) => error.code === 'unreachable' || reject(error));
    };
    const closed = (): void => reject(new TicksealError('closed', 'the mesh was closed before the start'));
    stops.push(
      () => clearTimeout(timer),
      room.on('state', updateReady),
      mesh.on('join', updateReady),
      mesh.on('error', (error) => isAgreed || reject(error)),
      mesh.on('closed', closed),
      room.on('round', (round) => {
        isAgreed = true;
        clearTimeout(timer);
        timer = setTimeout(() => resolve(round), round.startMs - room.now());
      }),
    );
    if (mesh.isClosed) closed();
    else updateReady();
  });
  return started.finally(() => stops.forEach((stop) => stop()));
}
