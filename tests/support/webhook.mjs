// A backend's end of --verdict-webhook.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** A backend that answers with `status`, and keeps what it has accepted in `heard`. */
export async function startBackend(t) {
  const backend = { status: 204, attempts: 0, heard: [] };
  const listener = createServer(async (request, response) => {
    const body = await json(request);
    backend.attempts++;
    backend.userAgent = request.headers['user-agent'];
    if (backend.status === 204) backend.heard.push(body);
    response.writeHead(backend.status).end();
  }).listen(0, '127.0.0.1');
  t.after(() => listener.close().closeAllConnections());
  await once(listener, 'listening');
  backend.args = ['--verdict-webhook', `http://127.0.0.1:${listener.address().port}/verdicts`];
  return backend;
}
