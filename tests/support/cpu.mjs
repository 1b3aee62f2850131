import { readFileSync } from 'node:fs';

/** The processor time that a process has used, in hundredths of a second. Unlike the wall time, it does not depend on the machine's load. */
export function cpuTime({ pid }) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13, 15);
  return Number(user) + Number(system);
}
