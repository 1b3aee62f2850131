// The arena page: wires its controls to a player, and shows the view that fits the moment.

import { SeatKey } from 'tickseal/rooms';
import { createBot } from './bot.js';
import { byId, setText, showProblem } from './dom.js';
import { watchKeyboard } from './keyboard.js';
import { inviteLink, readRequest, type Request } from './link.js';
import { renderLobby } from './lobby-view.js';
import { renderMatch } from './match-view.js';
import { type Play, Player } from './player.js';

const SCOREBOARD_INTERVAL_MS = 100;

function show(view: 'home' | 'lobby' | 'match' | 'none'): void {
  for (const id of ['home', 'lobby', 'match']) byId(id).hidden = id !== view;
}

async function enter(request: Request): Promise<void> {
  show('none');
  showProblem();
  /** The match that the player has seen enough of. */
  let dismissed: Play | undefined;
  const onScreen = ({ play }: Player): Play | undefined => (play === dismissed ? undefined : play);
  const render = (player: Player): void => {
    const play = onScreen(player);
    show(play ? 'match' : player.isInRoom ? 'lobby' : 'home');
    if (play) renderMatch(player, play);
    else renderLobby(player);
  };

  const keys = request.isBot ? createBot() : watchKeyboard(() => !byId('match').hidden && byId('ending').hidden === true);
  const player = await Player.enter(request, { name: request.isBot ? 'Bot' : '', keys, changed: render, failed: showProblem });
  const { code, size } = player.room.state;
  const link = inviteLink(code, { ...request, players: size });
  if (request.code === null) history.replaceState(null, '', link);
  byId<HTMLInputElement>('invite').value = link;
  byId<HTMLInputElement>('name').value = '';
  player.mesh.on('join', () => showProblem());
  player.wantsToPlay = request.isBot;

  const bots: Promise<Player | void>[] = [];
  const leave = async (): Promise<void> => {
    await player.leave().catch(showProblem);
    await Promise.allSettled(bots.map(async (bot) => (await bot)?.leave()));
    location.assign('/');
  };
  byId('copy').onclick = copyInvite;
  byId('ready').onclick = () => (player.wantsToPlay = !player.wantsToPlay);
  byId('add-bot').onclick = () => bots.push(addBot({ ...request, code }, bots.length + 1).catch(showProblem));
  byId('name').oninput = () => player.room.setPlayer({ name: byId<HTMLInputElement>('name').value.trim() }).catch(showProblem);
  byId('leave-lobby').onclick = byId('leave-match').onclick = leave;
  byId('rematch').onclick = () => {
    dismissed = player.play;
    player.wantsToPlay = true;
  };
  setInterval(() => player.isPlaying && render(player), SCOREBOARD_INTERVAL_MS);

  const { showArena } = await import('./scene.js');
  showArena(byId('stage'), () => onScreen(player)?.match);
}

/** A bot is a player like any other, with its own key, links and netcode. It only shares the page. */
function addBot(request: Request, number: number): Promise<Player> {
  const changed = (bot: Player): void => {
    if (!bot.wantsToPlay && bot.play?.ending) bot.wantsToPlay = true;
  };
  const options = { name: `Bot ${number}`, key: new SeatKey(), keys: createBot(), changed, failed: showProblem };
  return Player.enter(request, options).then((bot) => Object.assign(bot, { wantsToPlay: true }));
}

function copyInvite(): void {
  byId<HTMLInputElement>('invite').select();
  // Pages on plain HTTP have no `navigator.clipboard`.
  setText('copy', document.execCommand('copy') ? 'Copied' : 'Copy');
}

function fail(error: unknown): void {
  show('home');
  showProblem(error);
}

const form = byId<HTMLFormElement>('create');
form.onsubmit = (event) => {
  event.preventDefault();
  const [players, seconds] = ['players', 'seconds'].map((name) => Number(new FormData(form).get(name))) as [number, number];
  enter({ code: null, players, seconds, relayOnly: byId<HTMLInputElement>('relay').checked, isBot: false }).catch(fail);
};

try {
  const request = readRequest(location.search);
  if (request.code === null) show('home');
  else enter(request).catch(fail);
} catch (error) {
  fail(error);
}
