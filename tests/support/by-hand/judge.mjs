// From a file to its verdict. Every key is taken on trust, so none is `untrusted`.

import { Tampered, audit, auditPlain } from './audit.mjs';
import { read } from './read.mjs';
import { seedOf, sha256, toText } from './values.mjs';

/** Plays sound lines. Gives the game's `result`, and whether it `hasFailed` or the lines have `diverged` from it. */
function play(header, lines, start) {
  const maySealOn = header.sealer === null && header.rules.module.startsWith('script:');
  try {
    const step = start(header, seedOf(header, lines[1]?.reveal?.share));
    let [seen, newcomers, actions, hasDiverged] = [{ ...step.first, result: null, tick: 0 }, [], [], false];
    for (const { seal, admission, action, checkpoint, claim = checkpoint?.body } of lines) {
      if (admission) newcomers.push(admission.body);
      if (action) actions.push(action);
      if (claim) hasDiverged ||= ['tick', 'state', 'result'].some((key) => claim[key] !== seen[key]);
      if (seal && seen.result !== null) hasDiverged ||= !maySealOn;
      else if (seal) seen = { ...step(seal.inputs, newcomers.splice(0), actions.splice(0)), tick: seal.tick };
    }
    return { result: seen.result, hasDiverged };
  } catch (error) {
    return { hasFailed: true, why: error.message };
  }
}

const withResult = ({ result, hasDiverged }) => ({ verdict: hasDiverged ? 'diverged' : 'verified', result });
const endingOf = ({ last }) => (last && last.result !== null ? last : null);

/** For a script that is not at hand. */
function judgeUnplayed({ server, occupants }) {
  const ending = occupants.map(endingOf).find(Boolean);
  const concurs = (signer) =>
    endingOf(signer)
      ? signer.last.tick === ending.tick && signer.last.result === ending.result
      : signer === server || signer.last.tick < ending.tick;
  if (ending && occupants.every((each) => each.hasSignedOff) && [server, ...occupants].every(concurs))
    return { verdict: 'agreed', result: ending.result };
  return { verdict: endingOf(server) ? 'inconclusive' : 'unconfirmed' };
}

function judgeSigned(lines, load) {
  const header = lines[0].header.body;
  const { isClosed, server, occupants } = audit(lines);
  if (!isClosed) return { verdict: 'incomplete' };
  const [isMesh, isScript] = [header.sealer !== null, header.rules.module.startsWith('script:')];
  const start = load(header.rules.module);
  const played = start && play(header, lines, start);
  if (played?.hasFailed) return { verdict: 'inconclusive', why: played.why };
  const enders = [...(isMesh ? [] : [server]), ...(isMesh || isScript ? occupants : [])];
  if (!enders.some(endingOf)) return { verdict: 'incomplete' };
  if (!played) return isScript ? judgeUnplayed({ server, occupants }) : { verdict: 'inconclusive' };
  if (isMesh && !occupants.every((each) => each.hasSignedOff)) return { verdict: 'unconfirmed' };
  return withResult(played);
}

function judgePlain(lines, load) {
  auditPlain(lines);
  const { seats, seed, ...rules } = lines[0].log;
  const header = { rules, seats: Array(seats).fill({ name: '', user: '' }), seed };
  const start = load(rules.module);
  const played = start ? play(header, lines, start) : { hasFailed: true };
  if (played.hasFailed) return { verdict: 'inconclusive', why: played.why };
  return played.result === null ? { verdict: 'incomplete' } : withResult(played);
}

/**
 * Gives `{ id, verdict, result, why }`, or throws `Unreadable`. `load(module)` gives nothing for a game that is not at
 * hand, and otherwise a function that starts it from a header and a seed.
 */
export function judge(file, load) {
  const lines = read(file);
  const report = { id: sha256(toText(lines)).toString('hex'), verdict: 'incomplete', result: null };
  try {
    return lines.length === 0 ? report : { ...report, ...(lines[0].log ? judgePlain : judgeSigned)(lines, load) };
  } catch (error) {
    if (error instanceof Tampered) return { ...report, verdict: 'tampered', why: error.message };
    throw error;
  }
}
