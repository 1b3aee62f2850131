import { Key, keysToward, type Point } from '../arena/arena.js';
import { byId } from '../page/dom.js';

/** In CSS pixels: how far the thumb must move to steer, and how far the knob follows it. */
const DEAD_ZONE = 10;
const TRAVEL = 40;

/** The stick and the dash button. Returns a function that gives the keys for one tick. */
export function watchTouch(): () => number {
  const [steering, dashing] = [watchStick(), watchButton()];
  return () => steering() | dashing();
}

/** The stick comes to where the thumb lands, since a player does not look at it. */
function watchStick(): () => number {
  const [zone, stick] = [byId('stick-zone'), byId('stick')];
  let thumb: { id: number; origin: Point } | undefined;
  let keys = 0;
  const place = (name: 'base' | 'knob', x: number, y: number): void =>
    stick.style.setProperty(`--${name}`, `${x}px ${y}px`);

  zone.onpointerdown = ({ pointerId, clientX, clientY }) => {
    if (thumb) return;
    zone.setPointerCapture(pointerId);
    thumb = { id: pointerId, origin: { x: clientX, y: clientY } };
    const { x, y, width, height } = stick.getBoundingClientRect();
    place('base', clientX - x - width / 2, clientY - y - height / 2);
  };
  zone.onpointermove = ({ pointerId, clientX, clientY }) => {
    if (pointerId !== thumb?.id) return;
    const [x, y] = [clientX - thumb.origin.x, clientY - thumb.origin.y];
    const reach = Math.hypot(x, y);
    keys = reach < DEAD_ZONE ? 0 : keysToward({ x, y });
    const shortening = Math.min(1, TRAVEL / reach);
    place('knob', x * shortening, y * shortening);
  };
  zone.onpointerup =
    zone.onpointercancel =
    zone.onlostpointercapture =
      ({ pointerId }) => {
        if (pointerId !== thumb?.id) return;
        [thumb, keys] = [undefined, 0];
        place('base', 0, 0);
        place('knob', 0, 0);
      };
  return () => keys;
}

function watchButton(): () => number {
  const button = byId('dash');
  let isHeld = false;
  // A tap between two ticks must still count.
  let wasTapped = false;
  button.onpointerdown = ({ pointerId }) => {
    button.setPointerCapture(pointerId);
    isHeld = wasTapped = true;
  };
  button.onpointerup = button.onpointercancel = button.onlostpointercapture = () => (isHeld = false);
  button.oncontextmenu = (event) => event.preventDefault();
  return () => {
    const keys = isHeld || wasTapped ? Key.dash : 0;
    wasTapped = false;
    return keys;
  };
}
