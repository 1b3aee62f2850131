/** The objects among what a game's `result` returns. A game that returns only text may still return JSON. */
export type ParsedResult<Result> = [Extract<Result, object>] extends [never] ? unknown : Extract<Result, object>;

/** Null unless the text is an object or a list in JSON. */
export function parseResult<Parsed>(text: string | null): Parsed | null {
  try {
    const value: unknown = JSON.parse(text ?? 'null');
    return typeof value === 'object' ? (value as Parsed | null) : null;
  } catch {
    // A result may be any text.
    return null;
  }
}
