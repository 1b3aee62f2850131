// What the page remembers. A browser may refuse storage, and then the page only forgets.

export interface Memory {
  read(): string;
  /** The empty string removes the entry. */
  write(value: string): void;
}

export function memory(storage: () => Storage, key: string): Memory {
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
        // It lasts as long as the page, then.
        unsaved = value;
      }
    },
  };
}

export const storedName = memory(() => localStorage, 'arena/name');
export const storedMute = memory(() => localStorage, 'arena/mute');
export const storedBots = memory(() => sessionStorage, 'arena/bots');
