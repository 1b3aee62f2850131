import { Latency } from './latency.js';

/** The netcode uses `match`. Like `ping` and `unreliable`, it is unordered and never retransmits. */
export type Channel = 'reliable' | 'unreliable' | 'match' | 'ping';

/** What the two ends of a link tell each other through the room. */
export interface Signal {
  /** The id of the connection attempt. A signal without one announces a page that has just joined. */
  link?: string;
  description?: RTCSessionDescriptionInit;
  /** How many ICE restarts came before the description. */
  restarts?: number;
  /** To the end that offers: the link is broken, and ICE should be restarted. */
  isBroken?: boolean;
  candidate?: RTCIceCandidateInit;
}

export interface LinkOwner {
  /** With credentials that are good now. */
  configuration(): RTCConfiguration;
  signal(signal: Signal): void;
  receive(channel: Channel, data: string | Uint8Array): void;
  opened(): void;
  /** Not called after `close`. */
  failed(): void;
}

const LOSSY = { ordered: false, maxRetransmits: 0 };
const CHANNELS: [Channel, RTCDataChannelInit][] = [
  ['reliable', {}],
  ['unreliable', LOSSY],
  ['match', LOSSY],
  ['ping', LOSSY],
];
const CONNECT_TIMEOUT_MS = 15_000;
/** A broken link gets `RECOVERY_MS` to recover by itself, and then `RESTART_MS` for each ICE restart. */
const RECOVERY_MS = 500;
const RESTART_MS = 4000;
/** After this many, a new link is made. */
const MAX_RESTARTS_IN_A_ROW = 3;
/** The limit for one round of ICE. A browser has a dozen or two. */
const MAX_CANDIDATES = 200;
/** Past this backlog, unreliable messages are dropped: they would be stale when they came. */
const MAX_LOSSY_BACKLOG = 64 * 1024;
/** Past this backlog, reliable messages are refused. Chromium throws at 16 MiB. */
const MAX_RELIABLE_BACKLOG = 15 * 1024 * 1024;

/** One attempt at a WebRTC connection to one peer. */
export class Link {
  readonly latency = new Latency((text) => this.send('ping', text));
  readonly #peer: RTCPeerConnection;
  readonly #channels = new Map<Channel, RTCDataChannel>();
  readonly #owner: LinkOwner;
  readonly #timer = setTimeout(() => this.#fail(), CONNECT_TIMEOUT_MS);
  #repairTimer?: ReturnType<typeof setTimeout>;
  #isOfferer = false;
  #restarts = 0;
  #candidates = 0;
  #restartedAt = -Infinity;
  /** The `restarts` of the other end's newest description. */
  #described = -1;
  #isOpen = false;
  #isClosed = false;

  constructor(
    readonly id: string,
    owner: LinkOwner,
  ) {
    this.#owner = owner;
    this.#peer = new RTCPeerConnection(owner.configuration());
    this.#peer.onicecandidate = ({ candidate }) =>
      candidate && owner.signal({ link: id, candidate: candidate.toJSON() });
    this.#peer.onconnectionstatechange = () => this.#checkHealth();
    CHANNELS.forEach(([name, options], index) => {
      const channel = this.#peer.createDataChannel(name, { ...options, negotiated: true, id: index });
      channel.binaryType = 'arraybuffer';
      channel.onopen = () => this.#checkOpen();
      channel.onclose = () => this.#fail();
      channel.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
        if (name !== 'ping') owner.receive(name, typeof data === 'string' ? data : new Uint8Array(data));
        else if (typeof data === 'string') this.latency.receive(data);
      };
      this.#channels.set(name, channel);
    });
  }

  get isOpen(): boolean {
    return this.#isOpen && !this.#isClosed;
  }

  get isAnswered(): boolean {
    return this.#described >= 0;
  }

  offer(): void {
    this.#isOfferer = true;
    this.#describe();
  }

  /** For a peer that may not have been listening yet. The offer holds the candidates found so far. */
  repeatOffer(): void {
    this.#sendDescription();
  }

  /** The connection queues these calls, so a candidate never overtakes its description. */
  accept({ description, restarts = 0, isBroken, candidate }: Signal): void {
    if (this.#isClosed) return;
    if (isBroken && this.#isOfferer && this.#isOpen) this.#restartIce();
    const isExpected = this.#isOfferer
      ? description?.type === 'answer' && restarts === this.#restarts
      : description?.type === 'offer';
    if (description && isExpected && restarts > this.#described) {
      this.#described = this.#restarts = restarts;
      this.#candidates = 0;
      if (restarts > 0 && !this.#isOfferer) this.#renewCredentials();
      this.#peer.setRemoteDescription(description).then(
        () => description.type === 'offer' && this.#describe(),
        () => this.#fail(),
      );
    }
    // One candidate that this browser cannot use leaves the others.
    if (candidate && this.#candidates++ < MAX_CANDIDATES) this.#peer.addIceCandidate(candidate).catch(() => undefined);
  }

  /** Says whether the message went out. */
  send(name: Channel, data: string | Uint8Array): boolean {
    const channel = this.#channels.get(name);
    if (
      channel?.readyState !== 'open' ||
      channel.bufferedAmount > (name === 'reliable' ? MAX_RELIABLE_BACKLOG : MAX_LOSSY_BACKLOG)
    )
      return false;
    // `send` has an overload for each kind, and none for their union.
    channel.send(data as string);
    return true;
  }

  /** Whether either end of the candidate pair in use is a relay's. */
  async isRelayed(): Promise<boolean> {
    const stats = await this.#peer.getStats();
    const all = [...stats.values()] as { type: string; selected?: boolean; selectedCandidatePairId?: string }[];
    const id = all.find(({ type }) => type === 'transport')?.selectedCandidatePairId;
    // Firefox marks the pair itself.
    const pair = (id ? stats.get(id) : all.find(({ selected }) => selected)) as RTCIceCandidatePairStats | undefined;
    const ends = pair ? [pair.localCandidateId, pair.remoteCandidateId] : [];
    return ends.some((end) => (stats.get(end) as { candidateType?: string } | undefined)?.candidateType === 'relay');
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    clearTimeout(this.#repairTimer);
    this.latency.stop();
    this.#peer.close();
  }

  #checkHealth(): void {
    const state = this.#peer.connectionState;
    if (state === 'connected') {
      clearTimeout(this.#repairTimer);
      this.#repairTimer = undefined;
    } else if (state === 'disconnected' && this.#isOpen) {
      this.#repairTimer ??= setTimeout(() => this.#repair(MAX_RESTARTS_IN_A_ROW), RECOVERY_MS);
    } else if (state === 'failed' && this.#repairTimer === undefined) {
      this.#fail();
    }
  }

  #repair(triesLeft: number): void {
    if (triesLeft === 0) return this.#fail();
    if (this.#isOfferer) this.#restartIce();
    else this.#owner.signal({ link: this.id, isBroken: true });
    this.#repairTimer = setTimeout(() => this.#repair(triesLeft - 1), RESTART_MS);
  }

  /** The data channels stay open through this. */
  #restartIce(): void {
    // Both ends see the same break.
    if (performance.now() < this.#restartedAt + RESTART_MS / 2) return;
    this.#restartedAt = performance.now();
    this.#restarts++;
    this.#renewCredentials();
    this.#peer.restartIce();
    this.#describe();
  }

  #renewCredentials(): void {
    try {
      this.#peer.setConfiguration({ ...this.#peer.getConfiguration(), ...this.#owner.configuration() });
    } catch {
      // A browser that cannot change its servers restarts with the credentials that it has.
    }
  }

  #describe(): void {
    this.#peer.setLocalDescription().then(
      () => this.#sendDescription(),
      () => this.#fail(),
    );
  }

  #sendDescription(): void {
    const description = this.#peer.localDescription;
    if (description) this.#owner.signal({ link: this.id, description, restarts: this.#restarts });
  }

  #checkOpen(): void {
    if (this.#isOpen || this.#isClosed || [...this.#channels.values()].some(({ readyState }) => readyState !== 'open'))
      return;
    this.#isOpen = true;
    clearTimeout(this.#timer);
    this.latency.start();
    this.#owner.opened();
  }

  #fail(): void {
    if (this.#isClosed) return;
    this.close();
    this.#owner.failed();
  }
}
