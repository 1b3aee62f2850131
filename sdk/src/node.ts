// What Node needs in place of a browser's functions. Nothing here is an `import`, which a page's bundler would follow.

const CLOSE_ABNORMAL = 1006;

interface BuiltIns {
  'node:fs/promises': { readFile(url: URL): Promise<Uint8Array> };
  'node:module': { createRequire(url: string): (name: string) => unknown };
}

/** Nothing in a browser. */
function builtIn<Name extends keyof BuiltIns>(name: Name): BuiltIns[Name] | undefined {
  const { process } = globalThis as { process?: { getBuiltinModule?(name: Name): BuiltIns[Name] } };
  return process?.getBuiltinModule?.(name);
}

/** The argument for a wasm file's `init`, since Node cannot fetch a file. Without one, `init` fetches it. */
export async function readWasm(name: string): Promise<{ module_or_path: Uint8Array } | undefined> {
  const [fs, here] = [builtIn('node:fs/promises'), import.meta.url];
  if (!fs || !here.startsWith('file:')) return undefined;
  // Where the package has it, and then beside a bundle.
  for (const folder of ['match/generated/', '']) {
    const bytes = await fs.readFile(new URL(`${folder}${name}_bg.wasm`, here)).catch(() => undefined);
    if (bytes) return { module_or_path: bytes };
  }
  return undefined;
}

/** Node 20 has no `WebSocket` of its own. */
export function openWebSocket(url: string | URL): WebSocket {
  const Socket = globalThis.WebSocket ?? builtIn('node:module')?.createRequire(import.meta.url)('ws');
  const socket = new Socket(url);
  socket.binaryType = 'arraybuffer';
  // `ws` throws an error that nobody listens for.
  socket.onerror = () => {
    if (socket.readyState !== socket.CONNECTING) return;
    // Node 22 alone leaves a socket that failed to open in that state, with no close to follow.
    const { onclose } = socket;
    socket.onclose = null;
    onclose?.call(socket, { code: CLOSE_ABNORMAL, reason: '' } as CloseEvent);
  };
  return socket;
}
