// The checks that need WebRTC. `judge.ts` puts what they saw into words.

import { TIMEOUT_MS } from './finding.js';

const TRANSPORTS = { UDP: /^turn:.*=udp$/, TCP: /^turn:.*=tcp$/, TLS: /^turns:/ };
export type Transport = keyof typeof TRANSPORTS;

/** Time for a closed connection to give its allocation back. No event tells when it has. */
const RELEASE_MS = 400;
const MAX_FAILED_RETRIES = 3;

/** What became of a message between two connections that have only the relay. */
export interface Trip {
  transport: Transport;
  /** Absent if it did not come back. */
  ms?: number;
  /** How many of the two connections got an allocation. */
  allocations: number;
  /** The relay's own refusal. */
  errorCode?: number;
}

function select(servers: RTCIceServer[], pattern: RegExp): RTCIceServer[] {
  return servers
    .map((server) => ({ ...server, urls: [server.urls].flat().filter((url) => pattern.test(url)) }))
    .filter(({ urls }) => urls.length > 0);
}

export function offeredTransports(servers: RTCIceServer[]): Transport[] {
  return (Object.keys(TRANSPORTS) as Transport[]).filter(
    (transport) => select(servers, TRANSPORTS[transport]).length > 0,
  );
}

/** Whether the relay turned a connection away for lack of room. Older versions of Firefox give no error code. */
export function foundNoRoom({ ms, allocations, errorCode }: Trip): boolean {
  if (ms !== undefined || allocations === 2) return false;
  return errorCode === undefined ? allocations === 1 : errorCode === 486 || errorCode === 508;
}

/** Gives nothing if `start` fails or does not finish in time. */
function attempt<Result>(start: (finish: (result: Result) => void) => Promise<void>): Promise<Result | undefined> {
  return new Promise((resolve) => {
    setTimeout(() => resolve(undefined), TIMEOUT_MS);
    start(resolve).catch(() => resolve(undefined));
  });
}

/** Whether the server tells this device its outside address. */
export async function tryStun(servers: RTCIceServer[]): Promise<boolean> {
  const connection = new RTCPeerConnection({ iceServers: select(servers, /^stun:/) });
  const isTold = await attempt<boolean>(async (finish) => {
    connection.onicecandidate = ({ candidate }) => {
      if (!candidate || candidate.type === 'srflx') finish(candidate !== null);
    };
    connection.createDataChannel('check');
    await connection.setLocalDescription();
  });
  connection.close();
  return isTold === true;
}

/** Tries all transports at once, since one that is blocked takes long. */
export async function tryRelays(servers: RTCIceServer[]): Promise<Trip[]> {
  const trips = await Promise.all(offeredTransports(servers).map((transport) => tryRelay(servers, transport)));
  if (trips.every(({ allocations }) => allocations === 0)) return trips;
  // They may have taken the last allocations from each other, so those try again one by one.
  const settled = [];
  let failures = 0;
  for (let trip of trips) {
    while (foundNoRoom(trip) && failures < MAX_FAILED_RETRIES) {
      await new Promise((resolve) => setTimeout(resolve, RELEASE_MS));
      trip = await tryRelay(servers, trip.transport);
      if (foundNoRoom(trip)) failures++;
    }
    settled.push(trip);
  }
  return settled;
}

async function tryRelay(servers: RTCIceServer[], transport: Transport): Promise<Trip> {
  const configuration: RTCConfiguration = {
    iceServers: select(servers, TRANSPORTS[transport]),
    iceTransportPolicy: 'relay',
  };
  const [near, far] = [new RTCPeerConnection(configuration), new RTCPeerConnection(configuration)];
  const [allocated, gathered] = [new Set<RTCPeerConnection>(), new Set<RTCPeerConnection>()];
  let errorCode: number | undefined;
  const ms = await attempt<number | undefined>(async (finish) => {
    const channel = near.createDataChannel('check');
    channel.onopen = () => channel.send(`${performance.now()}`);
    channel.onmessage = ({ data }: MessageEvent<string>) => finish(performance.now() - Number(data));
    far.ondatachannel = ({ channel }) => (channel.onmessage = ({ data }: MessageEvent<string>) => channel.send(data));
    const described = (async () => {
      const offer = await near.createOffer();
      await Promise.all([near.setLocalDescription(offer), far.setRemoteDescription(offer)]);
      const answer = await far.createAnswer();
      await Promise.all([far.setLocalDescription(answer), near.setRemoteDescription(answer)]);
    })();
    for (const [own, other] of [
      [near, far],
      [far, near],
    ] as const) {
      own.onicecandidateerror = (error) => {
        // Browsers use the other codes themselves, for a server that they did not reach.
        if (error.errorCode >= 300 && error.errorCode < 600) errorCode = error.errorCode;
      };
      own.onicecandidate = ({ candidate }) => {
        if (!candidate) gathered.add(own);
        if (gathered.size === 2 && allocated.size < 2) finish(undefined);
        if (!candidate?.candidate) return;
        allocated.add(own);
        // It fails only once the check is over.
        described.then(() => other.addIceCandidate(candidate)).catch(() => undefined);
      };
    }
    await described;
  });
  near.close();
  far.close();
  return { transport, ms, allocations: allocated.size, errorCode };
}
