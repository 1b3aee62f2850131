// Notes what each seat says, until one says "bye". Its result is the conversation.

import { defineGame } from 'tickseal/match';

export const chat = defineGame({
  name: 'chat',
  version: '1',
  init: () => ({ lines: [] as { seat: number; tick: number; value: unknown }[] }),
  step({ lines }, { actions, tick }) {
    for (const { seat, value } of actions) lines.push({ seat, tick, value });
  },
  result: ({ lines }) => lines.some(({ value }) => value === 'bye') && lines,
});
