// The part of deepstream's binary protocol that rooms need.

import { PbfReader, PbfWriter } from 'pbf';

export const Topic = { connection: 2, auth: 3, event: 4, rpc: 6 } as const;
export const ConnectionAction = { ping: 2, pong: 3, accept: 4, challenge: 5 } as const;
export const AuthAction = { request: 2, successful: 3 } as const;
export const EventAction = { emit: 2, subscribe: 3, firstError: 100 } as const;
export const RpcAction = { request: 2, accept: 4, response: 5, requestError: 7 } as const;

export interface Message {
  topic: number;
  action: number;
  /** JSON text. */
  data?: string;
  correlationId?: string;
  name?: string;
  /** The one name that a subscription lists. */
  names?: string;
}

const ENVELOPE = { topic: 2, body: 3 } as const;
const ACTION_FIELD = 1;

/** The string fields that are used, by topic and field number. */
const STRING_FIELDS: Record<number, Record<number, 'data' | 'correlationId' | 'name' | 'names'> | undefined> = {
  [Topic.auth]: { 2: 'data' },
  [Topic.event]: { 2: 'data', 3: 'correlationId', 6: 'name', 7: 'names' },
  [Topic.rpc]: { 2: 'data', 3: 'correlationId', 7: 'name' },
};

export function encode(message: Message): Uint8Array<ArrayBuffer> {
  const body = new PbfWriter();
  body.writeVarintField(ACTION_FIELD, message.action);
  for (const [field, key] of Object.entries(STRING_FIELDS[message.topic] ?? {})) {
    const value = message[key];
    if (value !== undefined) body.writeStringField(Number(field), value);
  }
  const envelope = new PbfWriter();
  envelope.writeVarintField(ENVELOPE.topic, message.topic);
  envelope.writeBytesField(ENVELOPE.body, body.finish());
  const frame = new PbfWriter();
  frame.writeBytes(envelope.finish());
  return frame.finish() as Uint8Array<ArrayBuffer>;
}

/** deepstream's own server puts several messages in one frame. */
export function decode(frame: Uint8Array): Message[] {
  const messages: Message[] = [];
  for (const reader = new PbfReader(frame); reader.pos < reader.length;)
    messages.push(decodeEnvelope(reader.readBytes()));
  return messages;
}

function decodeEnvelope(envelope: Uint8Array): Message {
  const message: Message = { topic: 0, action: 0 };
  let body: Uint8Array = new Uint8Array();
  new PbfReader(envelope).readFields((field, _, reader) => {
    if (field === ENVELOPE.topic) message.topic = reader.readVarint();
    if (field === ENVELOPE.body) body = reader.readBytes();
  }, null);
  new PbfReader(body).readFields((field, _, reader) => {
    const key = STRING_FIELDS[message.topic]?.[field];
    if (key) message[key] = reader.readString();
    if (field === ACTION_FIELD) message.action = reader.readVarint();
  }, null);
  return message;
}
