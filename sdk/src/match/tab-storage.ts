// Text that outlives a reload of this tab.

/** Node and sandboxed frames have no storage, and a full one takes no more. */
const inMemory = new Map<string, string>();

export function readItem(name: string): string | undefined {
  try {
    return inMemory.get(name) ?? sessionStorage.getItem(name) ?? undefined;
  } catch {
    return undefined;
  }
}

export function writeItem(name: string, text: string): void {
  try {
    sessionStorage.setItem(name, text);
    inMemory.delete(name);
  } catch {
    // An outdated text would be worse than none.
    removeItem(name);
    inMemory.set(name, text);
  }
}

export function removeItem(name: string): void {
  inMemory.delete(name);
  try {
    sessionStorage.removeItem(name);
  } catch {
    // Then nothing was stored.
  }
}
