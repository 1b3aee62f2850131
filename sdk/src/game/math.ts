// Functions that give the same bits in every JavaScript engine, which those of `Math` do not.
// They use only the operations that IEEE 754 makes exact: +, -, *, /, %, rounding and the square root.

/** π/2 in three parts. The first two have 30 bits or fewer, so their products with a quadrant's number are exact. */
const HALF_PI = [1.570796325802803, 9.920935791635221e-10, 5.170182981794105e-19] as const;
/** Past this, an angle is first brought down by the nearest double to 2π. */
const MAX_EXACT_ANGLE = 1e7;
const LN2 = [0.6931471803691238, 1.9082149292705877e-10] as const;

/** The Taylor series of cos x if `firstFactor` is 1, and of sin x / x if it is 2, summed from its far end. */
function taylor(square: number, firstFactor: number): number {
  let sum = 1;
  for (let factor = firstFactor + 16; factor >= firstFactor; factor -= 2)
    sum = 1 - (sum * square) / (factor * (factor + 1));
  return sum;
}

function sineAfter(quarterTurns: number, angle: number): number {
  const x = Math.abs(angle) > MAX_EXACT_ANGLE ? angle % (2 * Math.PI) : angle;
  const turns = Math.round(x * (2 / Math.PI));
  const rest = turns === 0 ? x : x - turns * HALF_PI[0] - turns * HALF_PI[1] - turns * HALF_PI[2];
  const quadrant = (turns + quarterTurns) & 3;
  const value = quadrant & 1 ? taylor(rest * rest, 1) : rest * taylor(rest * rest, 2);
  return quadrant & 2 ? -value : value;
}

export function sin(angle: number): number {
  return sineAfter(0, angle);
}

export function cos(angle: number): number {
  return sineAfter(1, angle);
}

export function tan(angle: number): number {
  return sin(angle) / cos(angle);
}

/** x(1 + ratio/3 + ratio²/5 + ...), where `ratio` is small: atan x if it is -x², and atanh x if it is x². */
function oddSeries(x: number, ratio: number): number {
  let sum = 0;
  for (let divisor = 25; divisor >= 1; divisor -= 2) sum = 1 / divisor + sum * ratio;
  return x * sum;
}

export function atan(x: number): number {
  if (Math.abs(x) > 1) return (Math.sign(x) * Math.PI) / 2 - atan(1 / x);
  // Halving the angle brings it to where the series is short.
  if (Math.abs(x) > 0.2) return 2 * atan(x / (1 + Math.sqrt(1 + x * x)));
  return oddSeries(x, -x * x);
}

export function atan2(y: number, x: number): number {
  const isNegative = (value: number): boolean => value < 0 || Object.is(value, -0);
  const [rise, run] = [Math.abs(y), Math.abs(x)];
  const acute = rise === run ? (rise === 0 ? 0 : Math.PI / 4) : atan(rise / run);
  const angle = isNegative(x) ? Math.PI - acute : acute;
  return isNegative(y) ? -angle : angle;
}

export function asin(x: number): number {
  return atan2(x, Math.sqrt((1 - x) * (1 + x)));
}

export function acos(x: number): number {
  return atan2(Math.sqrt((1 - x) * (1 + x)), x);
}

/** By squaring. */
function wholePower(base: number, exponent: number): number {
  let power = 1;
  for (let [factor, left] = [base, Math.abs(exponent)]; left > 0; factor *= factor, left = Math.floor(left / 2)) {
    if (left % 2 === 1) power *= factor;
  }
  return exponent < 0 ? 1 / power : power;
}

export function exp(x: number): number {
  if (!(Math.abs(x) < 750)) return x < 0 ? 0 : x * Infinity;
  const doublings = Math.round(x / Math.LN2);
  const rest = x - doublings * LN2[0] - doublings * LN2[1];
  let sum = 1;
  for (let divisor = 14; divisor >= 1; divisor--) sum = 1 + (sum * rest) / divisor;
  // In two halves, either of which is a finite double.
  const half = doublings >> 1;
  return sum * wholePower(2, half) * wholePower(2, doublings - half);
}

export function log(x: number): number {
  if (!(x > 0 && x < Infinity)) return x === 0 ? -Infinity : Math.sqrt(x);
  let [mantissa, doublings] = [x, 0];
  for (; mantissa > Math.SQRT2; mantissa /= 2) doublings++;
  for (; mantissa < Math.SQRT1_2; mantissa *= 2) doublings--;
  const ratio = (mantissa - 1) / (mantissa + 1);
  return doublings * LN2[0] + (2 * oddSeries(ratio, ratio * ratio) + doublings * LN2[1]);
}

/** Also in place of `**`, which engines compute as they do `Math.pow`. */
export function pow(base: number, exponent: number): number {
  return Number.isInteger(exponent) ? wholePower(base, exponent) : exp(exponent * log(base));
}

export function hypot(...sides: number[]): number {
  return Math.sqrt(sides.reduce((sum, side) => sum + side * side, 0));
}
