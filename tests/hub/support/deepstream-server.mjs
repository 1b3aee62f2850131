// deepstream's own server, on a free loopback port, which it prints.
// Its one argument is JSON with further settings.

import { Deepstream } from '@deepstream/server';
import { freePort } from '../../support/ports.mjs';

// It does not take port 0.
const port = await freePort();

const server = new Deepstream({
  showLogo: false,
  logLevel: 'OFF',
  telemetry: { type: 'deepstreamIO', options: { enabled: false } },
  httpServer: { type: 'default', options: { host: '127.0.0.1', port } },
  // The default list also opens MQTT, on every interface.
  connectionEndpoints: [
    { type: 'ws-binary', options: {} },
    { type: 'ws-text', options: {} },
    { type: 'ws-json', options: {} },
    { type: 'http', options: {} },
  ],
  ...JSON.parse(process.argv[2] ?? '{}'),
});
server.on('started', () => console.log(`port ${port}`));
server.start();
