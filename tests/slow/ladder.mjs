// A ladder with a long history.

import { test } from 'node:test';
import { checkManyMatches } from '../ladders/many-matches.mjs';

test('1,000 matches count once each across kill -9, and the audit agrees until the database is changed', (t) =>
  checkManyMatches(t, { count: 1000, players: 120 }));
