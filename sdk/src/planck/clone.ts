// Teaches `deepCopy` planck's classes. It rests on the internals of one version, which the package pins.

import { type Copier, copiers, type CopyOf, deepCopy } from '../game/copy.js';
import {
  AABB,
  Body,
  Box,
  BroadPhase,
  Circle,
  Contact,
  ContactEdge,
  DynamicTree,
  Fixture,
  FixtureProxy,
  type Manifold,
  Polygon,
  Rot,
  Sweep,
  Transform,
  TreeNode,
  Vec2,
  World,
} from './library.js';

/** A copy that goes on exactly as `world` would: with its contacts, joints, sleep, user data and listeners. */
export function cloneWorld(world: World): World {
  if (world.isLocked()) throw new TypeError('a world cannot be cloned during its step');
  return deepCopy(world);
}

function register<Internals extends object>(type: { prototype: object }, copier: Copier<Internals>): void {
  copiers.set(type.prototype, copier);
}

/** Its callbacks are bound to it, so the copy needs its own. */
register<{ m_tree: unknown; m_moveBuffer: number[] }>(BroadPhase, {
  create: () => new BroadPhase(),
  fill(copy, original, copyOf) {
    copy.m_tree = copyOf(original.m_tree);
    copy.m_moveBuffer = original.m_moveBuffer.slice();
  },
});

// The rest is for speed. Constructors keep the objects' shapes as the solver knows them, and parts that
// have one owner need no bookkeeping.

type Fields = Record<string, unknown>;

/** Every field goes into an instance that is constructed from `args`. */
function registerBlank(type: { prototype: object }, ...args: unknown[]): void {
  register<Fields>(type, {
    create: () => new (type as new (...args: unknown[]) => Fields)(...args),
    fill(copy, original, copyOf) {
      for (const key of Object.keys(original)) copy[key] = copyOf(original[key]);
    },
  });
}

// planck does not export the classes of a body's position and velocity.
const { c_position, c_velocity } = new World().createBody() as unknown as Record<'c_position' | 'c_velocity', object>;
for (const type of [
  World,
  FixtureProxy,
  Transform,
  Rot,
  Sweep,
  Circle,
  Polygon,
  c_position.constructor,
  c_velocity.constructor,
])
  registerBlank(type);
registerBlank(Body, null, {});
registerBlank(Fixture, null, new Circle(1), {});
registerBlank(Box, 1, 1);

register<{ m_root: unknown; m_nodes: unknown; m_lastProxyId: number }>(DynamicTree, {
  create: () => new DynamicTree(),
  fill(copy, original, copyOf) {
    copy.m_root = copyOf(original.m_root);
    copy.m_nodes = copyOf(original.m_nodes);
    copy.m_lastProxyId = original.m_lastProxyId;
  },
});

register<TreeNode<unknown>>(TreeNode, {
  create: (original) => new TreeNode(original.id),
  fill(copy, original, copyOf) {
    copy.aabb.set(original.aabb);
    copy.userData = copyOf(original.userData);
    copy.parent = copyOf(original.parent);
    copy.child1 = copyOf(original.child1);
    copy.child2 = copyOf(original.child2);
    copy.height = original.height;
  },
});

register<Vec2>(Vec2, { create: ({ x, y }) => new Vec2(x, y), fill: () => undefined });

register<AABB>(AABB, {
  create: ({ lowerBound, upperBound }) => new AABB(lowerBound, upperBound),
  fill: () => undefined,
});

interface Edge {
  contact: ContactInternals;
  prev: Edge | null;
  next: Edge | null;
  other: unknown;
}

interface ContactInternals {
  m_nodeA: Edge;
  m_nodeB: Edge;
  m_manifold: Manifold;
  m_fixtureA: unknown;
  m_fixtureB: unknown;
  m_prev: unknown;
  m_next: unknown;
  m_indexA: number;
  m_indexB: number;
  m_evaluateFcn: unknown;
  m_toi: number;
  m_toiCount: number;
  m_toiFlag: boolean;
  m_friction: number;
  m_restitution: number;
  m_tangentSpeed: number;
  m_enabledFlag: boolean;
  m_islandFlag: boolean;
  m_touchingFlag: boolean;
  m_filterFlag: boolean;
  m_bulletHitFlag: boolean;
}

/** An edge is part of its contact, and so is found through that. */
function copyOfEdge(edge: Edge | null, copyOf: CopyOf): Edge | null {
  if (!edge) return null;
  const contact = copyOf(edge.contact);
  return edge === edge.contact.m_nodeA ? contact.m_nodeA : contact.m_nodeB;
}

function fillEdge(copy: Edge, original: Edge, copyOf: CopyOf): void {
  copy.prev = copyOfEdge(original.prev, copyOf);
  copy.next = copyOfEdge(original.next, copyOf);
  copy.other = copyOf(original.other);
}

register<Edge>(ContactEdge, { create: (original, copyOf) => copyOfEdge(original, copyOf)!, fill: () => undefined });

/** The fields that are left out are the solver's, which sets them before it reads them. */
register<ContactInternals>(Contact, {
  create: () => new Contact() as never,
  fill(copy, original, copyOf) {
    fillEdge(copy.m_nodeA, original.m_nodeA, copyOf);
    fillEdge(copy.m_nodeB, original.m_nodeB, copyOf);
    copy.m_manifold.set(original.m_manifold);
    copy.m_fixtureA = copyOf(original.m_fixtureA);
    copy.m_fixtureB = copyOf(original.m_fixtureB);
    copy.m_prev = copyOf(original.m_prev);
    copy.m_next = copyOf(original.m_next);
    copy.m_indexA = original.m_indexA;
    copy.m_indexB = original.m_indexB;
    copy.m_evaluateFcn = original.m_evaluateFcn;
    copy.m_toi = original.m_toi;
    copy.m_toiCount = original.m_toiCount;
    copy.m_toiFlag = original.m_toiFlag;
    copy.m_friction = original.m_friction;
    copy.m_restitution = original.m_restitution;
    copy.m_tangentSpeed = original.m_tangentSpeed;
    copy.m_enabledFlag = original.m_enabledFlag;
    copy.m_islandFlag = original.m_islandFlag;
    copy.m_touchingFlag = original.m_touchingFlag;
    copy.m_filterFlag = original.m_filterFlag;
    copy.m_bulletHitFlag = original.m_bulletHitFlag;
  },
});
