// What the page remembers. A browser may refuse storage, and then the page only forgets.

export interface Memory {
  read(): string;
  write(value: string): void;
}

function memory(storage: () => Storage, name: string): Memory {
  const key = `arena/${name}`;
  let latest: string | undefined;
  return {
    read() {
      try {
        return latest ?? storage().getItem(key) ?? '';
      } catch {
        return '';
      }
    },
    write(value) {
      latest = value;
      try {
        storage().setItem(key, value);
      } catch {
        // It lasts as long as the page, then.
      }
    },
  };
}

export const storedName = memory(() => localStorage, 'name');
export const storedMute = memory(() => localStorage, 'mute');
export const storedBots = memory(() => sessionStorage, 'bots');
