// Opens data channels between browsers through the relay, with nothing but `/v1/ice`, and prints
// what each side heard. It is a program so that all of it can run in one network namespace.

import { launchChromium, launchFirefox, newPage } from '../support/browser.mjs';
import { startServer } from '../support/server.mjs';
import { certificate } from './peers.mjs';

/** Runs in a page. Makes an offer, or answers one, with only the relay's URLs that match. */
async function describe(urlPattern, offer) {
  const turn = (await (await fetch('/v1/ice')).json()).iceServers[1];
  const urls = turn.urls.filter((url) => new RegExp(urlPattern).test(url));
  const connection = new RTCPeerConnection({ iceServers: [{ ...turn, urls }], iceTransportPolicy: 'relay' });
  const channel = connection.createDataChannel('test', { negotiated: true, id: 0 });
  const event = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve));
  Object.assign(globalThis, {
    connection,
    channel,
    opened: event(channel, 'open'),
    message: event(channel, 'message'),
  });
  const gathered = new Promise((resolve) => (connection.onicecandidate = ({ candidate }) => candidate || resolve()));
  if (offer) await connection.setRemoteDescription(offer);
  await connection.setLocalDescription();
  await gathered;
  return connection.localDescription.toJSON();
}

/** Runs in a page. Sends a long message, and tells what came back and by which way. */
async function talk(letter) {
  const { connection, channel, opened, message } = globalThis;
  await opened;
  channel.send(letter.repeat(20_001));
  const { data } = await message;
  const stats = await connection.getStats();
  const pair = [...stats.values()].find(({ type, bytesReceived }) => type === 'candidate-pair' && bytesReceived > 0);
  const { candidateType, relayProtocol } = stats.get(pair.localCandidateId);
  return `${data.length} of ${data[0]} by ${candidateType} over ${relayProtocol}`;
}

async function connect(server, browsers, urlPattern) {
  const [ada, bob] = await Promise.all(browsers.map(newPage));
  await Promise.all([ada, bob].map((page) => page.goto(`${server.url}/health-check`)));
  const answer = await bob.evaluate(describe, urlPattern, await ada.evaluate(describe, urlPattern));
  await ada.evaluate((answer) => globalThis.connection.setRemoteDescription(answer), answer);
  return Promise.all([ada.evaluate(talk, 'a'), bob.evaluate(talk, 'b')]);
}

const endings = [];
const scope = { after: (ending) => endings.push(ending) };
try {
  const server = await startServer(scope, { args: certificate().args });
  const chromium = await launchChromium(scope, { args: ['--ignore-certificate-errors'] });
  const firefox = await launchFirefox(scope);
  const heard = {
    udp: await connect(server, [chromium, firefox], '^turn:.*udp'),
    tcp: await connect(server, [firefox, chromium], '^turn:.*tcp'),
    tls: await connect(server, [chromium, chromium], '^turns:'),
  };
  console.log(JSON.stringify(heard));
} finally {
  await Promise.all(endings.map((ending) => ending()));
}
