// Runs several nodes on one PostgreSQL and one Redis.

import { startPostgres } from './postgres.mjs';
import { startRedis } from './redis.mjs';
import { startServer } from './server.mjs';

/** All of it ends with the test `t`. `startNode` adds a node, and takes the options of `startServer`. */
export async function startCluster(t, { nodes = 2, args = [], env = {}, postgres: settings } = {}) {
  const [postgres, redis] = await Promise.all([startPostgres(t, settings), startRedis(t)]);
  const shared = { TICKSEAL_DATABASE_URL: postgres.url, TICKSEAL_REDIS_URL: redis.url, ...env };
  const startNode = (options = {}) =>
    startServer(t, { ...options, args: [...args, ...(options.args ?? [])], env: { ...shared, ...options.env } });
  return { postgres, redis, startNode, nodes: await Promise.all(Array.from({ length: nodes }, () => startNode())) };
}
