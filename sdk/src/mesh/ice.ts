import { freshCredential } from '../credential.js';
import { jsonOf, request } from '../http.js';

export interface MeshOptions {
  /** Never connect directly. Players then do not learn each other's addresses. */
  relayOnly?: boolean;
  /**
   * Sent to `/v1/ice` as a bearer token, for a server that gives credentials only after a login. A function is called
   * for each renewal.
   */
  token?: string | (() => string | Promise<string>);
  /** Prefers the relays of a cluster that were started with this `--region`. */
  region?: string;
  /** STUN and TURN servers, in place of the tickseal's. A room that has no server has none by default. */
  iceServers?: RTCIceServer[];
}

const RETRY_MS = 10_000;

/** The server's relay, with credentials that are renewed before they expire. */
export class Ice {
  #configuration: RTCConfiguration;
  #timer?: ReturnType<typeof setTimeout>;
  #fetchedAt = -Infinity;
  #isClosed = false;

  constructor(
    private readonly server: URL | undefined,
    private readonly options: MeshOptions,
  ) {
    this.#configuration = {
      iceServers: options.iceServers ?? [],
      iceTransportPolicy: options.relayOnly ? 'relay' : 'all',
    };
  }

  get configuration(): RTCConfiguration {
    return this.#configuration;
  }

  async fetch(): Promise<void> {
    if (!this.server || this.options.iceServers) return;
    const { region } = this.options;
    const url = new URL('v1/ice', this.server);
    if (region) url.searchParams.set('region', region);
    this.#fetchedAt = performance.now();
    const token = await freshCredential<string | undefined>('token', this.options.token);
    const response = await request(url, { headers: token ? { Authorization: `Bearer ${token}` } : {} });
    const { iceServers, ttl } = await jsonOf<{ iceServers: RTCIceServer[]; ttl: number }>(response);
    this.#configuration = { ...this.#configuration, iceServers };
    this.#renewIn((ttl * 1000) / 2);
  }

  /** Fetches the servers again soon, since a relay may have been replaced. */
  refreshSoon(): void {
    this.#renewIn(this.#fetchedAt + RETRY_MS - performance.now());
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  #renewIn(delayMs: number): void {
    clearTimeout(this.#timer);
    if (!this.#isClosed)
      this.#timer = setTimeout(() => void this.fetch().catch(() => this.#renewIn(RETRY_MS)), delayMs);
  }
}
