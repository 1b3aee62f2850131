// Values that outlast a reload. A browser may refuse storage, and then they last only as long as the page.

export interface StoredValue {
  read(): string;
  /** The empty string removes the entry. */
  write(value: string): void;
}

export function storedValue(storage: () => Storage, key: string): StoredValue {
  let unsaved: string | undefined;
  return {
    read() {
      try {
        return unsaved ?? storage().getItem(key) ?? '';
      } catch {
        return '';
      }
    },
    write(value) {
      try {
        if (value === '') storage().removeItem(key);
        else storage().setItem(key, value);
        unsaved = undefined;
      } catch {
        unsaved = value;
      }
    },
  };
}

export const storedName = storedValue(() => localStorage, 'arena/name');
export const storedMute = storedValue(() => localStorage, 'arena/mute');
export const storedBots = storedValue(() => sessionStorage, 'arena/bots');
