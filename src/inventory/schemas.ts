import { isIP } from 'node:net';

/** The part of JSON Schema that variables use. A `description` completes the sentence "It must be ...". */
export interface Schema {
  type: 'string' | 'integer' | 'boolean' | 'array' | 'object';
  description: string;
  items?: Schema;
  properties?: Record<string, Schema>;
  [keyword: string]: unknown;
}

export const FORMATS = { ip: (text: string): boolean => isIP(text) !== 0 };

/** What can stand in a member list, a URL, a config file and a command line without meaning anything else there. */
export const NAME_PATTERN = /^[\p{L}\p{N}_:][\p{L}\p{N}_.:%+-]*$/u;

export function text(description: string, pattern = String.raw`^\P{Cc}+$`): Schema {
  return { type: 'string', description, pattern };
}

export function whole(minimum: number, maximum: number): Schema {
  return { type: 'integer', description: `a whole number from ${minimum} to ${maximum}`, minimum, maximum };
}

export function oneOf(...words: string[]): Schema {
  return { type: 'string', description: `one of: ${words.join(', ')}`, enum: words };
}

export function listOf(items: Schema): Schema {
  return { type: 'array', description: 'a list', items };
}

export const BOOLEAN: Schema = { type: 'boolean', description: 'true or false' };
export const PORT = whole(1, 65535);
export const IP: Schema = { type: 'string', description: 'an IPv4 or IPv6 address', format: 'ip' };
export const LINE = text('one line of text, without control characters');
export const NAME = text('a name of letters, digits and `_.:%+-` that does not start with `-`', NAME_PATTERN.source);
export const DNS_NAME = text('a DNS name', String.raw`^\w[\w.-]*$`);
export const CERTIFICATE_NAME = text('a DNS name, which may start with `*.`', String.raw`^(\*\.)?\w[\w.-]*$`);
export const USER = text('a user name', String.raw`^[\p{L}\p{N}_][\p{L}\p{N}_.@\\$ -]*$`);
export const COMMAND = text('a command without control characters', String.raw`^[\P{Cc}\n\t]+$`);
// Under `:vars`, Ansible keeps a comment that follows a bare word as part of the value.
export const PATH = text('a path, with no control characters or comment', String.raw`^(?!.*\s[#;])\P{Cc}+$`);
export const HOST_PATH = text(
  'an absolute path, with no control characters or comment',
  String.raw`^(?!.*\s[#;])/\P{Cc}+$`,
);

export const DECLARED_CLIENT: Schema = {
  type: 'object',
  description: 'a mapping with name, file, reload, health, and exactly one of key and flag',
  properties: {
    name: LINE,
    file: HOST_PATH,
    key: LINE,
    flag: LINE,
    format: oneOf('url', 'hostport'),
    ca_file: HOST_PATH,
    cert_file: HOST_PATH,
    key_file: HOST_PATH,
    reload: COMMAND,
    health: COMMAND,
  },
  required: ['name', 'file', 'reload', 'health'],
  oneOf: [{ required: ['key'] }, { required: ['flag'] }],
  additionalProperties: false,
};
