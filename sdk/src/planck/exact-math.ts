// planck keeps the `Math.sin`, `cos` and `atan2` that it finds when it is loaded. So this module, which
// must be loaded first, swaps in deterministic ones until then.

import { atan2, cos, sin } from '../game/math.js';

const native = { sin: Math.sin, cos: Math.cos, atan2: Math.atan2 };
Object.assign(Math, { sin, cos, atan2 });

export function restoreMath(): void {
  Object.assign(Math, native);
}
