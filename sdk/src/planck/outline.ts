// What of planck's objects is hashed, and shown when two states differ. The rest follows from it.

import { outliners } from '../game/outline.js';
import * as planck from './library.js';

/** Oldest first. */
export function bodiesOf(world: planck.World): planck.Body[] {
  return listFrom(world.getBodyList());
}

function listFrom<Item extends { getNext(): Item | null }>(newest: Item | null): Item[] {
  const items = [];
  for (let item = newest; item; item = item.getNext()) items.push(item);
  return items.reverse();
}

function register<Value>(type: { prototype: Value }, describe: (value: Value) => object): void {
  outliners.set(type.prototype, describe);
}

register(planck.World, (world) => ({
  gravity: world.getGravity(),
  bodies: bodiesOf(world),
  joints: listFrom(world.getJointList()),
}));

register(planck.Body, (body) => ({
  type: body.getType(),
  position: body.getPosition(),
  angle: body.getAngle(),
  linearVelocity: body.getLinearVelocity(),
  angularVelocity: body.getAngularVelocity(),
  mass: body.getMass(),
  isAwake: body.isAwake(),
  userData: body.getUserData(),
}));

register(planck.Fixture, (fixture) => ({ body: fixture.getBody(), userData: fixture.getUserData() }));

register(planck.Contact, (contact) => ({ fixtures: [contact.getFixtureA(), contact.getFixtureB()] }));

const {
  DistanceJoint,
  FrictionJoint,
  GearJoint,
  MotorJoint,
  MouseJoint,
  PrismaticJoint,
  PulleyJoint,
  RevoluteJoint,
  RopeJoint,
  WeldJoint,
  WheelJoint,
} = planck;
for (const type of [
  DistanceJoint,
  FrictionJoint,
  GearJoint,
  MotorJoint,
  MouseJoint,
  PrismaticJoint,
  PulleyJoint,
  RevoluteJoint,
  RopeJoint,
  WeldJoint,
  WheelJoint,
]) {
  register<planck.Joint>(type, (joint) => ({ type: joint.getType(), userData: joint.getUserData() }));
}
