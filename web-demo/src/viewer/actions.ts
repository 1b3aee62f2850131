// The list of a match's actions, round the current tick.

import { countUpTo, type FullLog, type LoggedAction } from '../../../sdk/src/verify/replay-log.js';
import { colorOf, displayName } from '../arena/arena.js';
import { byId, setRows, setShown, setText } from '../page/dom.js';
import type { Viewpoint } from '../sandbox/messages.js';

/** The list has this many actions on each side of the current tick. */
const REACH = 5;

/** A seat saw only its own actions, and a watcher none, if the match was secret. */
export function actionsSeenFrom({ actions, secret }: FullLog, viewpoint: Viewpoint): LoggedAction[] {
  return viewpoint === 'all' || !secret ? actions : actions.filter(({ seat }) => seat === viewpoint);
}

export function showActions(log: FullLog, viewpoint: Viewpoint, now: number, goTo: (tick: number) => void): void {
  const actions = actionsSeenFrom(log, viewpoint);
  const done = countUpTo(actions, now);
  const first = Math.max(0, Math.min(done - REACH, actions.length - 2 * REACH));
  const listed = actions.slice(first, first + 2 * REACH);
  setShown('actions', actions.length > 0);
  setText('action-count', `${done} of ${actions.length}`);
  setRows(
    'action-list',
    listed.map(({ tick, seat, value }) => {
      const occupant = log.occupants.findLast((other) => other.seat === seat && other.joinedAt <= tick);
      return {
        color: colorOf(seat).css,
        className: tick > now ? 'absent' : tick === now ? 'now' : '',
        cells: { tick: `${tick}`, name: displayName(occupant?.name, seat), json: value },
      };
    }),
  );
  listed.forEach(
    ({ tick }, index) => ((byId('action-list').children[index] as HTMLElement).onclick = () => goTo(tick)),
  );
}
