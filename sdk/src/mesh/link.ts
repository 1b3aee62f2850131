/** `match` is the netcode's, and as unreliable as `unreliable`. */
export type Channel = 'reliable' | 'unreliable' | 'match';

/** What the two ends of a link tell each other through the room. */
export interface Signal {
  /** Which attempt it is about. A signal without one says that its sender has just come. */
  link?: string;
  description?: RTCSessionDescriptionInit;
  candidate?: RTCIceCandidateInit;
}

export interface LinkOwner {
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
];
const CONNECT_TIMEOUT_MS = 15_000;
/** Past this backlog, unreliable messages are dropped: they would be stale when they came. */
const MAX_LOSSY_BACKLOG = 64 * 1024;

/** One attempt at a WebRTC connection to one peer. */
export class Link {
  readonly #peer: RTCPeerConnection;
  readonly #channels = new Map<Channel, RTCDataChannel>();
  readonly #owner: LinkOwner;
  readonly #timer = setTimeout(() => this.#fail(), CONNECT_TIMEOUT_MS);
  /** Whether the other end's description has come. */
  #isDescribed = false;
  #isOpen = false;
  #isClosed = false;

  constructor(
    readonly id: string,
    configuration: RTCConfiguration,
    owner: LinkOwner,
  ) {
    this.#owner = owner;
    this.#peer = new RTCPeerConnection(configuration);
    this.#peer.onicecandidate = ({ candidate }) => candidate && owner.signal({ link: id, candidate: candidate.toJSON() });
    this.#peer.onconnectionstatechange = () => this.#peer.connectionState === 'failed' && this.#fail();
    CHANNELS.forEach(([name, options], index) => {
      const channel = this.#peer.createDataChannel(name, { ...options, negotiated: true, id: index });
      channel.binaryType = 'arraybuffer';
      channel.onopen = () => this.#checkOpen();
      channel.onclose = () => this.#fail();
      channel.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
        owner.receive(name, typeof data === 'string' ? data : new Uint8Array(data));
      };
      this.#channels.set(name, channel);
    });
  }

  get isOpen(): boolean {
    return this.#isOpen && !this.#isClosed;
  }

  get isAnswered(): boolean {
    return this.#isDescribed;
  }

  offer(): void {
    this.#describe();
  }

  /** For a peer that may not have been listening yet. The offer holds the candidates found so far. */
  repeatOffer(): void {
    this.#sendDescription();
  }

  /** The connection queues these calls, so a candidate never overtakes its description. */
  accept({ description, candidate }: Signal): void {
    if (description && !this.#isDescribed) {
      this.#isDescribed = true;
      this.#peer.setRemoteDescription(description).then(
        () => description.type === 'offer' && this.#describe(),
        () => this.#fail(),
      );
    }
    // One candidate that this browser cannot use leaves the others.
    if (candidate) this.#peer.addIceCandidate(candidate).catch(() => undefined);
  }

  /** Says whether the message went out. */
  send(name: Channel, data: string | Uint8Array): boolean {
    const channel = this.#channels.get(name);
    if (channel?.readyState !== 'open' || (name !== 'reliable' && channel.bufferedAmount > MAX_LOSSY_BACKLOG)) return false;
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
    this.#peer.close();
  }

  #describe(): void {
    this.#peer.setLocalDescription().then(
      () => this.#sendDescription(),
      () => this.#fail(),
    );
  }

  #sendDescription(): void {
    const description = this.#peer.localDescription;
    if (description) this.#owner.signal({ link: this.id, description });
  }

  #checkOpen(): void {
    if (this.#isOpen || [...this.#channels.values()].some(({ readyState }) => readyState !== 'open')) return;
    this.#isOpen = true;
    clearTimeout(this.#timer);
    this.#owner.opened();
  }

  #fail(): void {
    if (this.#isClosed) return;
    this.close();
    this.#owner.failed();
  }
}
