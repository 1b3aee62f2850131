import { request } from '../http.js';

export interface MeshOptions {
  /** Never connect directly. Players then do not learn each other's addresses. */
  relayOnly?: boolean;
  /** Sent to `/v1/ice` as a bearer token, for a server that gives credentials only after a login. */
  token?: string;
}

const RETRY_MS = 10_000;

/** The server's relay, with credentials that are renewed before they expire. */
export class Ice {
  #configuration: RTCConfiguration = {};
  #timer?: ReturnType<typeof setTimeout>;
  #isClosed = false;

  constructor(
    private readonly server: URL,
    private readonly options: MeshOptions,
  ) {}

  get configuration(): RTCConfiguration {
    return this.#configuration;
  }

  async fetch(): Promise<void> {
    const { token, relayOnly } = this.options;
    const response = await request(new URL('v1/ice', this.server), { headers: token ? { Authorization: `Bearer ${token}` } : {} });
    const { iceServers, ttl } = (await response.json()) as { iceServers: RTCIceServer[]; ttl: number };
    this.#configuration = { iceServers, iceTransportPolicy: relayOnly ? 'relay' : 'all' };
    this.#renewIn((ttl * 1000) / 2);
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  #renewIn(delayMs: number): void {
    if (!this.#isClosed) this.#timer = setTimeout(() => void this.fetch().catch(() => this.#renewIn(RETRY_MS)), delayMs);
  }
}
