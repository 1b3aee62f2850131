// The operator's sign-in, which /admin and the viewer share. The token lasts until the tab closes.

import { storedValue } from './storage.js';

const token = storedValue(() => sessionStorage, 'tickseal/operator-token');
/** A tab that is opened from another gets a copy of its token, so signing out has to reach them all. */
const signOuts = new BroadcastChannel('tickseal/sign-out');

export function isSignedIn(): boolean {
  return token.read() !== '';
}

/** Takes the token out of the field that it was typed into. */
export function signIn(field: HTMLInputElement): void {
  // A header cannot carry just any character, and no token has others than these.
  token.write(field.value.trim().replace(/[^ -~]/g, '?') || '?');
  field.value = '';
}

/** For a token that the server has refused. */
export function forgetToken(): void {
  token.write('');
}

export function signOut(): void {
  signOuts.postMessage(null);
  signOutHere();
}

export function authorization(): Record<string, string> {
  return isSignedIn() ? { Authorization: `Bearer ${token.read()}` } : {};
}

/** Reloads, so that nothing that the token opened stays on the page. */
function signOutHere(): void {
  forgetToken();
  location.reload();
}

signOuts.onmessage = () => {
  if (isSignedIn()) signOutHere();
};

// "Back" can bring a page back as it was left, although the operator has signed in or out since.
let tokenWhenLeft = '';
addEventListener('pagehide', () => (tokenWhenLeft = token.read()));
addEventListener('pageshow', ({ persisted }) => {
  if (persisted && token.read() !== tokenWhenLeft) location.reload();
});
