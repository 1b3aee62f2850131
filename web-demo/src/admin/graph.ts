// Draws an amount over time.

import { byId } from '../page/dom.js';

export type Point = [x: number, y: number];

export interface Graph {
  /** x runs from 0 to 1, here and in the other points. */
  measured: Point[];
  /** Where the line is heading. */
  forecast?: Point;
  limit?: { y: number; label: string };
  /** The least height of the axis, so that noise does not look like a storm. */
  floor: number;
  xLabels: [x: number, label: string][];
  yLabel: (y: number) => string;
}

const MARGIN = { left: 58, right: 4, top: 16, bottom: 22 };
const MAX_GRID_STEPS = 5;

function shape(tag: string, attributes: Record<string, string | number>, text = ''): SVGElement {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.textContent = text;
  return element;
}

/** 1, 2 or 5 times a power of ten. */
function gridStep(highest: number): number {
  const least = highest / MAX_GRID_STEPS;
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function drawGraph(id: string, { measured, forecast, limit, floor, xLabels, yLabel }: Graph): void {
  const svg = byId(id);
  const { width, height } = svg.getBoundingClientRect();
  const highest = Math.max(floor, limit?.y ?? 0, forecast?.[1] ?? 0, ...measured.map(([, y]) => y));
  const step = gridStep(highest);
  const steps = Math.ceil(highest / step);
  const left = (x: number): number => MARGIN.left + x * (width - MARGIN.left - MARGIN.right);
  const top = (y: number): number =>
    height - MARGIN.bottom - (y / (steps * step)) * (height - MARGIN.top - MARGIN.bottom);
  const points = (list: Point[]): string => list.map(([x, y]) => `${left(x)},${top(y)}`).join(' ');
  const level = (y: number, name: string): SVGElement =>
    shape('line', { class: name, x1: left(0), x2: left(1), y1: top(y), y2: top(y) });

  const shapes: SVGElement[] = [];
  for (let y = 0; y <= steps * step; y += step) {
    shapes.push(level(y, 'grid'), shape('text', { x: left(0) - 6, y: top(y) + 4, 'text-anchor': 'end' }, yLabel(y)));
  }
  for (const [x, label] of xLabels) {
    shapes.push(
      shape('text', { x: left(x), y: height - 4, 'text-anchor': { 0: 'start', 1: 'end' }[x] ?? 'middle' }, label),
    );
  }
  if (limit)
    shapes.push(
      level(limit.y, 'limit'),
      shape('text', { class: 'limit', x: left(0) + 2, y: top(limit.y) - 5 }, limit.label),
    );
  const [first, last] = [measured.at(0), measured.at(-1)];
  if (first && last) {
    shapes.push(shape('polygon', { class: 'area', points: points([[first[0], 0], ...measured, [last[0], 0]]) }));
    shapes.push(shape('polyline', { class: 'measured', points: points(measured) }));
    if (forecast) shapes.push(shape('polyline', { class: 'forecast', points: points([last, forecast]) }));
  }
  svg.replaceChildren(...shapes);
}
