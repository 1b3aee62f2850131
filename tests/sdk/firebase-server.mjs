// firebase-server, which speaks the Realtime Database's wire protocol, on a free loopback port that it prints.

import { once } from 'node:events';
import { createServer } from 'node:http';
import FirebaseServer from 'firebase-server';

const http = createServer().listen(0, '127.0.0.1');
await once(http, 'listening');
const server = new FirebaseServer({ server: http }, 'localhost', {});
server.setRules({ rules: { tickseal: { $topic: { '.read': true, '.write': true } } } });
console.log(`port ${http.address().port}`);
