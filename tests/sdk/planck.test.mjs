// Cloning planck's worlds, and games that are made of one.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import * as planck from 'tickseal/planck';
import { root } from '../support/server.mjs';
import { decodeBodies } from '../../sdk/dist/game/bodies.js';
import { start, step } from './engine.mjs';

const { Box, Chain, Circle, cloneWorld, definePlanckGame, Polygon, World } = planck;

/** Stacks that fall asleep, every kind of joint, a sensor, and bodies with settings that planck's Serializer loses. */
function busyWorld(log) {
  const world = new World({ gravity: { x: 0, y: -10 } });
  const ground = world.createBody({ userData: 'ground' });
  ground.createFixture(
    new Chain([
      { x: -40, y: 30 },
      { x: -40, y: 0 },
      { x: 40, y: 0 },
      { x: 40, y: 30 },
    ]),
  );
  ground.createFixture(new Circle({ x: 0, y: 3 }, 2), { isSensor: true });
  let count = 0;
  const add = (x, y, shape = new Box(0.5, 0.5), more = {}) => {
    const body = world.createDynamicBody({ position: { x, y }, userData: { number: count++, hits: 0 }, ...more });
    body.createFixture(shape, { density: 1, friction: 0.4 });
    return body;
  };
  for (let level = 0; level < 6; level++) for (const x of [-35, -8]) add(x, 0.5 + level);
  add(0, 9, new Circle(0.6), { linearDamping: 0.3, angularDamping: 0.2, gravityScale: 0.5 }).setMassData({
    mass: 7,
    center: { x: 0.1, y: 0 },
    I: 3,
  });
  add(
    1,
    12,
    new Polygon([
      { x: 0, y: 0 },
      { x: 1, y: 0 },
      { x: 0, y: 1 },
    ]),
  );

  const joints = [
    (a, b, at) => new planck.DistanceJoint({ frequencyHz: 2 }, a, b, at, b.getPosition()),
    (a, b, at) => new planck.FrictionJoint({ maxForce: 2, maxTorque: 1 }, a, b, at),
    (a, b) => new planck.MotorJoint({ maxForce: 50, maxTorque: 50 }, a, b),
    (a, b, at) => new planck.MouseJoint({ maxForce: 30 }, ground, a, at),
    (a, b, at) => new planck.PulleyJoint({}, a, b, { x: at.x, y: 9 }, { x: at.x + 1, y: 9 }, at, b.getPosition(), 1.5),
    (a, b, at) => new planck.RopeJoint({ maxLength: 2 }, a, b, at),
    (a, b, at) => new planck.WeldJoint({}, a, b, at),
    (a, b, at) =>
      new planck.WheelJoint({ enableMotor: true, motorSpeed: 3, maxMotorTorque: 9 }, a, b, at, { x: 0, y: 1 }),
    (a, b, at) => {
      const hinge = world.createJoint(
        new planck.RevoluteJoint({ enableMotor: true, motorSpeed: 1, maxMotorTorque: 50 }, ground, a, at),
      );
      const slide = world.createJoint(
        new planck.PrismaticJoint(
          { enableLimit: true, lowerTranslation: -1, upperTranslation: 1 },
          ground,
          b,
          b.getPosition(),
          { x: 0, y: 1 },
        ),
      );
      return new planck.GearJoint({}, a, b, hinge, slide, 2);
    },
  ];
  joints.forEach((make, index) =>
    world.createJoint(
      make(add(4 + 3.5 * index, 4), add(5.5 + 3.5 * index, 5, new Circle(0.5)), { x: 4 + 3.5 * index, y: 4 }),
    ),
  );

  const name = (contact) =>
    [contact.getFixtureA(), contact.getFixtureB()].map((fixture) => fixture.getBody().getUserData().number).join();
  world.on('begin-contact', (contact) => {
    log(`begin ${name(contact)}`);
    const data = contact.getFixtureB().getBody().getUserData();
    if (data !== 'ground') data.hits++;
  });
  world.on('end-contact', (contact) => log(`end ${name(contact)}`));
  world.on(
    'pre-solve',
    (contact) =>
      name(contact).length % 2 &&
      contact.setTangentSpeed(contact.getFixtureB().getBody().getPosition().x > 0 ? 0.5 : 0),
  );
  world.on('post-solve', (contact, { normalImpulses }) => log(`solve ${name(contact)} ${normalImpulses}`));
  return world;
}

/** Now and then it shoots a bullet at a stack, and takes the last one away. */
function advance(world, tick, aim = 0) {
  if (tick % 250 === 0) {
    if (world.getBodyList().isBullet()) world.destroyBody(world.getBodyList());
    const bullet = {
      position: { x: -20, y: 2 + aim },
      linearVelocity: { x: 90, y: 0 },
      bullet: true,
      userData: { number: tick, hits: 0 },
    };
    world.createDynamicBody(bullet).createFixture(new Circle(0.2), { density: 20 });
  }
  if (aim) world.getBodyList().applyLinearImpulse({ x: aim, y: 5 }, { x: 0, y: 0 }, true);
  world.step(1 / 60);
}

function bitsOf(world) {
  const numbers = [];
  for (let body = world.getBodyList(); body; body = body.getNext()) {
    const [at, speed] = [body.getPosition(), body.getLinearVelocity()];
    numbers.push(
      at.x,
      at.y,
      body.getAngle(),
      speed.x,
      speed.y,
      body.getAngularVelocity(),
      +body.isAwake(),
      body.getUserData().hits ?? 0,
    );
  }
  for (let joint = world.getJointList(); joint; joint = joint.getNext())
    numbers.push(joint.getReactionForce(60).x, joint.getReactionTorque(60));
  return Buffer.from(Float64Array.from(numbers).buffer).toString('hex');
}

test('a world that is cloned at every tick, and rolled back, matches the uncloned one bit for bit over 1,200 ticks', () => {
  const logs = [[], []];
  const original = busyWorld((line) => logs[0].push(line));
  let cloned = busyWorld((line) => logs[1].push(line));
  const sleepers = new Set();
  for (let tick = 1; tick <= 1200; tick++) {
    const saved = cloneWorld(cloned);
    // The old world goes on with a wrong guess, which must leave the clone alone.
    if (tick % 10 === 0) for (let ahead = 0; ahead < 4; ahead++) advance(cloned, tick + ahead, 3);
    logs.forEach((log) => log.splice(0));
    cloned = saved;
    advance(original, tick);
    advance(cloned, tick);
    assert.equal(bitsOf(cloned), bitsOf(original), `tick ${tick}`);
    assert.deepEqual(logs[1], logs[0], `tick ${tick}`);
    assert.ok(tick < 60 || logs[0].length > 0);
    let asleep = 0;
    for (let body = original.getBodyList(); body; body = body.getNext()) asleep += body.isDynamic() && !body.isAwake();
    sleepers.add(asleep);
  }
  assert.ok(sleepers.size > 2 && Math.max(...sleepers) >= 12, `bodies slept and woke: ${[...sleepers]}`);
});

test('a world of 5,000 bodies is no deeper than the stack', () => {
  const world = new World();
  for (let x = 0; x < 5000; x++) world.createDynamicBody({ position: { x, y: 0 } }).createFixture(new Circle(0.1));
  assert.equal(cloneWorld(world).getBodyCount(), 5000);
});

test('a game’s bodies keep their ids, and its contact hooks get the present state, through rollbacks', (t) => {
  const game = definePlanckGame({
    name: 'drops',
    version: '1',
    init() {
      const world = new World({ gravity: { x: 0, y: 10 } });
      world.createBody({ position: { x: 0, y: 2 }, userData: { kind: 7, seat: 1 } }).createFixture(new Box(9, 0.5));
      // planck reads the clock here, of which the development mode must not warn.
      const bullet = world.createDynamicBody({ position: { x: -5, y: 1.4 } });
      bullet.createFixture(new Circle(0.05));
      world.step(1 / 60);
      world.destroyBody(bullet);
      return { world, landings: 0 };
    },
    step({ world }, { tick, random }) {
      if (tick % 20 === 1)
        world
          .createDynamicBody({ position: { x: tick / 20 + random.next() / 4, y: 0 } })
          .createFixture(new Circle(0.25));
    },
    beginContact: (state) => state.landings++,
  });
  const warn = t.mock.method(console, 'warn');
  const [plain, rolled] = [start(game), start(game, { debug: true })];
  for (let tick = 0; tick < 100; tick++) [plain, rolled].forEach((engine) => step(engine));
  const [view, rolledView] = [plain, rolled].map((engine) => (engine.view(), decodeBodies(engine.read())));
  assert.deepEqual(
    [rolled.hash(), rolledView, rolled.state.landings, warn.mock.callCount()],
    [plain.hash(), view, 4, 0],
  );
  assert.deepEqual(view[0], {
    id: 1_000_000,
    kind: 7,
    shape: 'box',
    seat: 1,
    x: 0,
    y: 2,
    angle: 0,
    halfWidth: 9,
    halfHeight: 0.5,
    value: 0,
  });
  assert.deepEqual(
    view.slice(1).map(({ id, shape }) => [id - 1_000_000, shape]),
    [1, 2, 3, 4, 5].map((id) => [id, 'circle']),
  );
});

test('Math is left as it was, and a planck that was loaded too early is refused for games but still clones', () => {
  assert.match(`${Math.sin}`, /native code/);
  const script = `
    import { World } from 'planck';
    import { cloneWorld, definePlanckGame } from 'tickseal/planck';
    console.log(cloneWorld(new World()) instanceof World);
    try { definePlanckGame({}); } catch (error) { console.log(error.code, error.message); }`;
  const { stdout } = spawnSync(process.execPath, ['--input-type=module', '--eval', script], {
    cwd: root,
    encoding: 'utf8',
  });
  assert.match(stdout, /^true\ngame-failed planck was loaded before 'tickseal\/planck'/);
});
