import { TicksealError } from '../error.js';

/** The folder of the SDK, as it is in both a path and a URL. */
const SDK_FOLDER = decodeURI(import.meta.url).replace(/^file:\/+|testing\/[^/]*$/g, '');

/** A fault of the game. Its message ends with the line that `thrown` came from, if that is known. */
export function gameFailure(message: string, thrown?: unknown): TicksealError {
  const line = lineOf(thrown);
  return new TicksealError('game-failed', line ? `${message} (at ${line})` : message, { cause: thrown });
}

/** The innermost frame that is not the SDK's or a library's, unless the SDK called no game. */
function lineOf(thrown: unknown): string | undefined {
  const frames = (thrown instanceof Error && thrown.stack?.match(/^ +at .*:\d+:\d+\)?$/gm)) || [];
  const places = frames.map((frame) => readable(frame.replace(/^ +at (?:.*? \((.*)\)|(.*))$/, '$1$2')));
  const caller = places.findIndex((place) => place.includes(`${SDK_FOLDER}game/engine.`));
  return places
    .slice(0, caller < 0 ? undefined : caller)
    .find((place) => !place.includes(SDK_FOLDER) && !/^node:|\/node_modules\//.test(place));
}

function readable(place: string): string {
  const path = place.startsWith('file://') ? decodeURI(place.slice('file://'.length)) : place;
  return path.replaceAll('\\', '/');
}
