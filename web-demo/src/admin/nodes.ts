// Shows the nodes of a cluster.

import { setShown, setText } from '../page/dom.js';
import type { Cluster, Node } from './api.js';
import { setTable } from './table.js';
import { bytes, counted, duration, number } from './units.js';

export function showNodes(cluster: Cluster | null): void {
  setShown('cluster', cluster !== null);
  if (!cluster) return;
  const here = cluster.nodes.find(({ isThis }) => isThis);
  setText(
    'nodes-note',
    `${counted(cluster.nodes.length, 'node')}. Traffic and replays below are those of all, and the rest is that of ${here ? name(here) : 'this one'}.`,
  );
  const sorted = [...cluster.nodes].sort((a, b) => `${a.role}`.localeCompare(`${b.role}`));
  setTable('nodes', sorted.map(cells), (row) => row);
}

export function nodeAlerts(cluster: Cluster | null): string[] {
  const withoutSecret = (cluster?.nodes ?? []).filter(({ relay }) => relay?.hasSecret === false);
  return [
    ...(cluster?.isUp === false ? ['This node cannot reach Redis. The list of nodes is the last that it knew.'] : []),
    ...withoutSecret.map(
      (node) => `The relay of ${name(node)} lacks this node's --turn-secret, so /v1/ice leaves it out.`,
    ),
  ];
}

/** The start of the id that its log has. */
function name({ id }: Node): string {
  return id.slice(0, 6);
}

function cells(node: Node): string[] {
  const { role, relay, figures } = node;
  const show = (value: number | undefined, format = number): string => (value === undefined ? '–' : format(value));
  return [
    name(node),
    role ?? '–',
    figures ? (figures.trouble ?? 'ready') : 'starting',
    relay ? `${relay.host ?? ''}:${relay.port}` : '–',
    relay?.region ?? '–',
    show(figures?.connections),
    show(figures?.players),
    show(figures?.matches),
    show(figures?.allocations),
    show(figures?.bytesSent, bytes),
    show(figures?.process?.residentBytes, bytes),
    figures ? `${figures.version}, ${duration(figures.uptimeMs)}` : '–',
  ];
}
