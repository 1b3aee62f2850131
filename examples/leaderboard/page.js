// Logs in at the backend, asks it for a room, and plays the arena there. Names are only ever shown as text.

const KEY_BITS = { ArrowUp: 1, ArrowDown: 2, ArrowLeft: 4, ArrowRight: 8, Space: 16 };
const SEAT_COLORS = ['deepskyblue', 'tomato'];
const [FIELD, GOAL] = [0, 1];
const REFRESH_MS = 2000;

const byId = (id) => document.getElementById(id);
const say = (text) => (byId('status').textContent = text);
const report = (error) => say(error.message);

/** The backend's answer. With a `body` it is a POST. */
async function call(path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem('token')}` };
  const response = await fetch(path, body && { method: 'POST', headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (response.ok) return answer;
  if (response.status === 401) sessionStorage.removeItem('token');
  showForms();
  throw new Error(answer.error);
}

let session;
let keys = 0;

function showForms() {
  const [isLoggedIn, isInRoom] = ['token', 'code'].map((name) => sessionStorage.getItem(name) !== null);
  byId('login').hidden = isLoggedIn;
  byId('challenge').hidden = !isLoggedIn || isInRoom;
}

async function showLeaders() {
  const item = ({ name, wins }) => Object.assign(document.createElement('li'), { textContent: `${name}: ${wins}` });
  byId('leaders').replaceChildren(...(await call('/leaderboard')).map(item));
}

async function enter(code) {
  const { server, game } = await call('/settings');
  const { play } = await import(new URL('v1/sdk/play.js', server));
  await session?.leave();
  // A reloaded page goes back into its match.
  sessionStorage.setItem('code', code);
  showForms();
  const [token, name] = [sessionStorage.getItem('token'), sessionStorage.getItem('name')];
  const command = () => (keys === 0 ? [] : [keys]);
  const own = (session = play({ game, code, name, login: { token }, token, watch: false, command }));
  own.on('change', () => {
    const { phase, text } = own.status;
    say(text || `You are ${SEAT_COLORS[own.room.seat]}. Arrows move, and Space dashes. Push balls into your goal.`);
    byId('field').hidden = !own.match;
    if (phase !== 'ended' && phase !== 'failed') return;
    sessionStorage.removeItem('code');
    showForms();
  });
}

function draw() {
  requestAnimationFrame(draw);
  const [canvas, bodies] = [byId('field'), session?.match?.view() ?? []];
  const field = bodies.find(({ kind }) => kind === FIELD);
  if (!field) return;
  const [context, scale] = [canvas.getContext('2d'), canvas.width / 2 / field.halfWidth];
  context.clearRect(0, 0, canvas.width, canvas.height);
  for (const { kind, shape, seat, x, y, angle, halfWidth, halfHeight, value } of bodies) {
    context.save();
    context.translate(canvas.width / 2 + (x - field.x) * scale, canvas.height / 2 + (y - field.y) * scale);
    context.fillStyle = context.strokeStyle = SEAT_COLORS[seat] ?? 'white';
    if (kind === GOAL) context.fillText(value, 0, 0);
    context.rotate(angle);
    context.beginPath();
    if (shape === 'circle') context.arc(0, 0, halfWidth * scale, 0, 2 * Math.PI);
    else context.rect(-halfWidth * scale, -halfHeight * scale, 2 * halfWidth * scale, 2 * halfHeight * scale);
    if (kind === FIELD || kind === GOAL) context.stroke();
    else context.fill();
    context.restore();
  }
}

function onSubmit(id, act) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    act(Object.fromEntries(new FormData(event.target))).catch(report);
  };
}

onSubmit('login', async (fields) => {
  sessionStorage.setItem('token', (await call('/login', fields)).token);
  sessionStorage.setItem('name', fields.name);
  say(`You are logged in as ${fields.name}.`);
  showForms();
});
onSubmit('challenge', async (fields) => enter((await call('/challenge', fields)).code));
onkeydown = onkeyup = (event) => {
  const bit = KEY_BITS[event.code] ?? 0;
  keys = event.type === 'keydown' ? keys | bit : keys & ~bit;
  if (bit && session?.isPlaying) event.preventDefault();
};
onblur = () => (keys = 0);

showForms();
draw();
showLeaders().catch(report);
setInterval(() => showLeaders().catch(report), REFRESH_MS);
if (sessionStorage.getItem('code')) enter(sessionStorage.getItem('code')).catch(report);
