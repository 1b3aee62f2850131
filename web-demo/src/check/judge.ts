// Puts the WebRTC checks into words. They are judged together, since each helps to explain the others.

import { failed, type Finding, ok, type Outcome, warning } from './finding.js';
import { foundNoRoom, type Transport, type Trip } from './relay.js';

/** What the checks saw. */
export interface Observations {
  servers: RTCIceServer[];
  /** Whether STUN gave this device an outside address. */
  hasOutsideAddress: boolean;
  trips: Trip[];
}

export interface Judgement {
  stun: Finding;
  relays: [Transport, Finding][];
  outcome: Outcome;
}

export const NO_RELAY = 'You may not reach other players';
const ASK_OPERATOR = 'The server’s operator should run tickseal doctor.';
const LOOPBACK = /^(?:(?:.+\.)?localhost\.?|127(?:\.\d+){3}|\[::1\])$/i;

export function judge(seen: Observations): Judgement {
  const hosts = seen.servers.flatMap(({ urls }) => urls).map((url) => url.replace(/^\w+:|:\d+(?:\?.*)?$/g, ''));
  const isAnswered = seen.hasOutsideAddress || seen.trips.some(wasAnswered);
  if (!isAnswered && hosts.every((host) => LOOPBACK.test(host))) return judgeLoopback(seen.trips, hosts[0] ?? '');

  // A browser keeps quiet about an address that it has already, so the relay's answer counts too.
  const hasUdp = seen.hasOutsideAddress || seen.trips.some((trip) => trip.transport === 'UDP' && wasAnswered(trip));
  const way = seen.trips.find(({ ms }) => ms !== undefined)?.transport;
  const context = { isAnswered, hasUdp, way };
  return {
    stun: judgeStun(context),
    relays: seen.trips.map((trip) => [trip.transport, judgeTrip(trip, context)]),
    outcome: conclude(seen.trips, context),
  };
}

interface Context {
  /** Whether anything at all came back from the relay. */
  isAnswered: boolean;
  hasUdp: boolean;
  /** The best transport that carried a message. */
  way: Transport | undefined;
}

function wasAnswered({ allocations, errorCode }: Trip): boolean {
  return allocations > 0 || errorCode !== undefined;
}

/** For a silent relay at this device's own address, which no firewall on the way can have blocked. */
function judgeLoopback(trips: Trip[], host: string): Judgement {
  // Every line has the cause, and only the first the advice.
  const everywhere = (finding: Finding, outcome: Outcome): Judgement => ({
    stun: finding,
    relays: trips.map(({ transport }) => [transport, { ...finding, fix: '' }]),
    outcome,
  });
  if (!LOOPBACK.test(location.hostname)) {
    const finding = failed(`The server gives out ${host} as its address, which is this device itself.`, ASK_OPERATOR);
    return everywhere(finding, ['failed', NO_RELAY, 'The server is set up wrongly. Your network is not the cause.']);
  }
  if (navigator.userAgent.includes('Firefox/')) {
    const finding = warning(
      `Not checked: Firefox does not use STUN or a relay on the loopback address ${host}.`,
      'Use another browser, or set media.peerconnection.ice.loopback to true in about:config, or start the server with --public-ip.',
    );
    return everywhere(finding, [
      'warning',
      'You can play on this computer',
      'Its pages reach each other without the relay, which Firefox cannot check here.',
    ]);
  }
  const finding = failed(
    `Nothing answers at ${host}, which is this computer itself.`,
    'If the server is in a container or behind a tunnel, forward its TURN port too, for UDP and TCP.',
  );
  return everywhere(finding, ['failed', NO_RELAY, 'Pages on this computer reach each other without the relay.']);
}

function judgeStun({ hasUdp, way }: Context): Finding {
  if (hasUdp) return ok('The server answers, so direct connections can be tried.');
  if (way)
    return warning(
      'UDP gets no answer, so all play has to go through the relay.',
      'Another network may give you less delay.',
    );
  return failed('UDP gets no answer, so direct connections to other networks are unlikely.', '');
}

function judgeTrip(trip: Trip, { isAnswered, hasUdp, way }: Context): Finding {
  const { transport, ms, allocations, errorCode } = trip;
  if (ms !== undefined) return ok(`A message went there and back in ${Math.max(1, Math.round(ms))} ms.`);
  if (foundNoRoom(trip)) {
    const state =
      errorCode === 508
        ? 'is full or stopping'
        : allocations === 1
          ? 'is nearly full: it had room for one of this check’s two connections'
          : 'is full';
    return warning(
      `The relay answers, but ${state}${errorCode ? ` (error ${errorCode})` : ''}.`,
      'Try again later. If it stays so, the operator should look at the relay’s quotas.',
    );
  }
  // One transport that works is enough, so the failure of another is then only a warning.
  const finding = way ? warning : failed;
  if (allocations === 2) return finding('The relay answers, but no message gets through it.', ASK_OPERATOR);
  if (errorCode) return finding(`The relay refuses (error ${errorCode}).`, ASK_OPERATOR);
  if (!isAnswered)
    return failed(
      'The relay cannot be reached: a firewall blocks it, or the server gives out a wrong address.',
      `Try another network, or without a VPN. ${ASK_OPERATOR}`,
    );
  if (transport === 'UDP' && hasUdp)
    return finding(
      'UDP gets through, but the relay gives no allocation. It may be full.',
      `Try again later. ${ASK_OPERATOR}`,
    );
  if (!way && !('onicecandidateerror' in RTCPeerConnection.prototype))
    return failed(
      'The relay gives no allocation, and this browser does not say why. It may be full.',
      'Try again later, or in another browser.',
    );
  return finding(
    `${transport} to the relay is blocked, by this network or by the server’s firewall.`,
    'If it is on other networks too, tell the operator.',
  );
}

function conclude(trips: Trip[], { hasUdp, way }: Context): Outcome {
  if (way === 'UDP')
    return ['ok', 'You can play from here', 'This network lets everything through that a match needs.'];
  if (way)
    return [
      'warning',
      'You can play from here',
      `${hasUdp ? 'Where no direct connection works,' : 'Without UDP'} your matches go through the relay over ${way}, with a little more delay.`,
    ];
  const rest = hasUdp
    ? 'only direct connections and matches through the server work'
    : 'only matches through the server work';
  if (trips.some(foundNoRoom))
    return ['warning', 'The relay has no room right now', `Your network reaches it. Until it has room, ${rest}.`];
  return ['failed', NO_RELAY, `Without ${hasUdp ? 'the relay' : 'UDP or the relay'}, ${rest}.`];
}
