import type { Credentials } from '../rooms/deepstream-socket.js';
import { SeatKey, TicksealError } from '../rooms/index.js';

const STORAGE_KEY = 'tickseal/device-key';
/** Keeps the signature from meaning anything else. */
const DOMAIN = 'tickseal/1/device';
/** An exported key says what it is, so that nobody takes a user id for one, or shows one as a user id. */
const EXPORT_PREFIX = 'tickseal-secret-';
const EXPORTED = new RegExp(`^${EXPORT_PREFIX}([0-9a-f]{64})([0-9a-f]{4})$`);

export interface DeviceLoginOptions {
  /** What `exportKey` gave on another device. It takes the place of the key in `storage`. */
  key?: string;
  /** Where the key is kept: `localStorage` by default. With `null`, nowhere. */
  storage?: Pick<Storage, 'getItem' | 'setItem'> | null;
}

/** Pass it as `login`. */
export interface DeviceLogin {
  (): object;
  /** The user id: `device:` and the public key. */
  readonly user: string;
  /** False if the key could not be stored, so that the id ends with the page. */
  readonly isKept: boolean;
  /** The secret key as text. Whoever has it can play as this user. */
  exportKey(): string;
}

/** A lasting identity with no sign-up. The server needs `--device-logins`. */
export function deviceLogin({ key: imported, storage }: DeviceLoginOptions = {}): DeviceLogin {
  const store = (): DeviceLoginOptions['storage'] => (storage === undefined ? localStorage : storage);
  const key = parseKey(imported ?? attempt(() => store()?.getItem(STORAGE_KEY)));
  if (imported !== undefined && !key)
    throw new TicksealError('bad-request', 'this is not a device key: copy all of it from the other device');
  const device = key ?? new SeatKey();
  const exported = formatKey(device);
  attempt(() => store()?.setItem(STORAGE_KEY, exported));
  return Object.assign(() => credentials(device), {
    user: `device:${device.publicKey}`,
    isKept: attempt(() => store()?.getItem(STORAGE_KEY)) === exported,
    exportKey: () => exported,
  });
}

/** For one connection. The server answers the key with a challenge, and the signature on that with its decision. */
function credentials(device: SeatKey): Credentials & { ticksealDevice: object } {
  const key = device.publicKey;
  let hasSigned = false;
  return {
    ticksealDevice: { key },
    onLoginAnswer(isAccepted, data = 'null') {
      if (isAccepted && hasSigned) return undefined;
      const { challenge, code, error } = attempt(() => JSON.parse(data) as Record<string, unknown>) ?? {};
      if (!isAccepted && !hasSigned && typeof challenge === 'string') {
        hasSigned = true;
        return { ticksealDevice: { key, proof: device.sign(`${DOMAIN}\n${challenge}`) } };
      }
      // A server that knows no device logins may let anybody in, but not as this user.
      const reason = !isAccepted && typeof error === 'string' ? error : 'It may be too old, or not a tickseal.';
      const isTemporary = code === 'rate-limited' || code === 'unavailable';
      throw new TicksealError(isTemporary ? code : 'refused', `the server refused the device login. ${reason}`);
    },
  };
}

/** The start of the public key follows the secret, so that a typing mistake is noticed and makes no new user. */
function formatKey({ seed, publicKey }: SeatKey): string {
  const digits = Array.from(seed, (byte) => byte.toString(16).padStart(2, '0'));
  return EXPORT_PREFIX + digits.join('') + publicKey.slice(0, 4);
}

function parseKey(text: unknown): SeatKey | undefined {
  const [, seed, check] = (typeof text === 'string' && EXPORTED.exec(text.trim().toLowerCase())) || [];
  if (!seed || !check) return undefined;
  const key = new SeatKey(Uint8Array.from(seed.match(/../g) ?? [], (digits) => parseInt(digits, 16)));
  return key.publicKey.startsWith(check) ? key : undefined;
}

/** A sandboxed frame has no storage, nor has Node, and a full one refuses to write. */
function attempt<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
