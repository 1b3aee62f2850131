// JSON Web Tokens, as a backend or an identity provider signs them.

import { createHmac, sign } from 'node:crypto';

export const SECRET = 'a secret of at least thirty-two characters';

/**
 * A token for ann that lasts ten minutes, unless `claims` say otherwise.
 * @param {object} claims
 * @param {string} alg
 * @param {string | import('node:crypto').KeyObject} key
 * @returns {string}
 */
export function token(claims, alg = 'HS256', key = SECRET) {
  const parts = [{ alg }, { sub: 'ann', exp: Math.floor(Date.now() / 1000) + 600, ...claims }];
  const text = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  const signature = alg.startsWith('HS')
    ? createHmac('sha256', key).update(text).digest()
    : sign(alg === 'EdDSA' ? null : 'sha256', Buffer.from(text), { key, dsaEncoding: 'ieee-p1363' });
  return `${text}.${signature.toString('base64url')}`;
}
