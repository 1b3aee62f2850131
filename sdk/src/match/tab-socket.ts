import type { SocketOwner } from './socket.js';

/**
 * Stands in for the server's socket where a match has none. It forwards among the tabs of one browser,
 * which so need no WebRTC link, as on a machine with no network.
 */
export class TabSocket {
  #channel?: BroadcastChannel;

  constructor(
    match: string,
    private readonly seat: number,
    owner: Pick<SocketOwner, 'receive'>,
  ) {
    this.#channel = new BroadcastChannel(`tickseal/match/${match}`);
    this.#channel.onmessage = ({ data: { from, frame } }: MessageEvent<{ from: number; frame: Uint8Array }>) => {
      if (frame[0] !== seat) return;
      // A frame starts with its receiver on the way to the server, and with its sender on the way back.
      frame[0] = from;
      owner.receive(frame);
    };
  }

  send(bytes: Uint8Array): void {
    this.#channel?.postMessage({ from: this.seat, frame: bytes.slice() });
  }

  close(): void {
    this.#channel?.close();
    this.#channel = undefined;
  }
}
