// Holds a ladder's ratings to OpenSkill.js, which shares no code with the server's library.

import assert from 'node:assert/strict';
import { rate } from 'openskill';
import { bradleyTerryFull } from 'openskill/models';
import { history, standings, summary } from './support.mjs';

/** As docs/reference/ladders.md gives them. */
const NEWCOMER = { mu: 1500, sigma: 500 };
const SETTINGS = { model: bradleyTerryFull, beta: 250, tau: 5, kappa: 0.5 };
/** The server rounds to 0.001 after each match, and this does not. */
const TOLERANCE = 0.02;

/** Asserts that each of `matches` has counted once. Of the server's history, it takes only the order. */
export async function assertRatings(server, ladder, matches) {
  const order = (await history(server, ladder)).slice(1).map(({ match }) => match);
  assert.deepEqual(order.toSorted(), matches.map(({ match }) => match).toSorted());

  const { teams, size } = await summary(server, ladder);
  const sides = teams.length > 0 ? teams : Array.from({ length: size }, (_, seat) => [seat]);
  const ratings = new Map();
  for (const id of order) {
    const { users, points } = matches.find(({ match }) => match === id);
    const before = sides.map((seats) => seats.map((seat) => ratings.get(users[seat]) ?? NEWCOMER));
    const score = sides.map((seats) => seats.reduce((sum, seat) => sum + points[seat], 0));
    const after = rate(before, { ...SETTINGS, score }).flat();
    sides.flat().forEach((seat, index) => ratings.set(users[seat], after[index]));
  }

  const listed = await standings(server, ladder);
  assert.equal(listed.length, ratings.size);
  for (const { user, rating, matches: count } of listed) {
    const { mu } = ratings.get(user);
    assert.ok(Math.abs(rating - mu) < TOLERANCE, `${user} has ${rating}, and by OpenSkill ${mu}`);
    assert.equal(count, matches.filter(({ users }) => users.includes(user)).length);
  }
}
