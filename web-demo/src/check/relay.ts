// The checks that need WebRTC.

import { failed, type Finding, ok, PATIENCE_MS, warning } from './finding.js';

const TRANSPORTS = { UDP: /^turn:.*=udp$/, TCP: /^turn:.*=tcp$/, TLS: /^turns:/ };
export type Transport = keyof typeof TRANSPORTS;

/** What became of a message through the relay. */
export type Trip = { ms: number } | { isAllocated: boolean; errorCode?: number };

const ASK_OPERATOR = 'The server’s operator should run tickseal doctor.';

function select(servers: RTCIceServer[], pattern: RegExp): RTCIceServer[] {
  return servers.map((server) => ({ ...server, urls: [server.urls].flat().filter((url) => pattern.test(url)) })).filter(({ urls }) => urls.length > 0);
}

export function offeredTransports(servers: RTCIceServer[]): Transport[] {
  return (Object.keys(TRANSPORTS) as Transport[]).filter((transport) => select(servers, TRANSPORTS[transport]).length > 0);
}

/** Gives nothing if `start` fails or does not finish in time. */
function attempt<Result>(start: (finish: (result: Result) => void) => Promise<void>): Promise<Result | undefined> {
  return new Promise((resolve) => {
    setTimeout(() => resolve(undefined), PATIENCE_MS);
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

/** Sends a message there and back between two connections that have only the relay. */
export async function tryRelay(servers: RTCIceServer[], transport: Transport): Promise<Trip> {
  const configuration: RTCConfiguration = { iceServers: select(servers, TRANSPORTS[transport]), iceTransportPolicy: 'relay' };
  const [near, far] = [new RTCPeerConnection(configuration), new RTCPeerConnection(configuration)];
  const failure: Trip = { isAllocated: false };
  const ms = await attempt<number | undefined>(async (finish) => {
    const channel = near.createDataChannel('check');
    channel.onopen = () => channel.send(`${performance.now()}`);
    channel.onmessage = ({ data }: MessageEvent<string>) => finish(performance.now() - Number(data));
    far.ondatachannel = ({ channel }) => (channel.onmessage = ({ data }: MessageEvent<string>) => channel.send(data));
    near.onicecandidateerror = ({ errorCode }) => {
      // Codes from 700 up are the browser's own, for a server that it did not reach.
      if (errorCode < 700) failure.errorCode = errorCode;
    };
    const described = (async () => {
      const offer = await near.createOffer();
      await Promise.all([near.setLocalDescription(offer), far.setRemoteDescription(offer)]);
      const answer = await far.createAnswer();
      await Promise.all([far.setLocalDescription(answer), near.setRemoteDescription(answer)]);
    })();
    const passTo = (other: RTCPeerConnection) => ({ candidate }: RTCPeerConnectionIceEvent) => {
      if (!candidate && other === far && !failure.isAllocated) finish(undefined);
      if (!candidate?.candidate) return;
      failure.isAllocated = true;
      // It fails only once the check is over.
      described.then(() => other.addIceCandidate(candidate)).catch(() => undefined);
    };
    [near.onicecandidate, far.onicecandidate] = [passTo(far), passTo(near)];
    await described;
  });
  near.close();
  far.close();
  return ms === undefined ? failure : { ms };
}

/** One transport that works is enough, so the failure of another is then only a warning. */
export function judgeRelay(transport: Transport, trip: Trip, hasOtherWay: boolean): Finding {
  if ('ms' in trip) return ok(`A message went there and back in ${Math.max(1, Math.round(trip.ms))} ms.`);
  const finding = hasOtherWay ? warning : failed;
  if (trip.errorCode === 486 || trip.errorCode === 508) return finding(`The relay is full or stopping (error ${trip.errorCode}).`, 'Try again later.');
  if (trip.errorCode) return finding(`The relay refuses (error ${trip.errorCode}).`, ASK_OPERATOR);
  if (trip.isAllocated) return finding('The relay answers, but no message gets through it.', ASK_OPERATOR);
  if (hasOtherWay) return warning(`${transport} to the relay is blocked, by this network or by the server’s firewall.`, 'If it is on other networks too, tell the operator.');
  return failed('The relay cannot be reached: a firewall blocks it, or the server gives out a wrong address.', `Try another network, or without a VPN. ${ASK_OPERATOR}`);
}

/** A browser keeps quiet about an address that it has already, so UDP to the relay counts too. */
export function judgeStun(isTold: boolean, hasUdp: boolean): Finding {
  if (isTold || hasUdp) return ok('The server answers, so direct connections can be tried.');
  return warning('UDP gets no answer, so all play has to go through the relay.', 'Another network may give you less delay.');
}
