import { ROLES } from '../../roles/index.js';
import { ROLE_PATH } from './own-role.js';

const names = ROLES.map((role) => role.name);

/** One of these names, or the path of a role of the user's own. */
export function roleAmong(builtIn: string[]): object {
  return { type: 'string', if: { pattern: ROLE_PATH }, else: { enum: builtIn } };
}

/** The JSON Schema of a playbook. playbooks/playbook.schema.json is this, written out for editors. */
export const PLAYBOOK_SCHEMA = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'quorate playbook',
  type: 'object',
  required: ['roles'],
  additionalProperties: false,
  properties: {
    name: { type: 'string' },
    roles: {
      type: 'array',
      minItems: 1,
      maxItems: 200,
      items: {
        if: { type: 'string' },
        // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
        then: roleAmong(names.filter((_, i) => !ROLES[i]?.required)),
        else: {
          type: 'object',
          required: ['role'],
          additionalProperties: false,
          properties: {
            role: roleAmong(names),
            hosts: { type: ['string', 'array'], items: { type: 'string' } },
            vars: { type: 'object' },
          },
          allOf: ROLES.map(({ name, variables = {}, required }) => ({
            if: { type: 'object', required: ['role'], properties: { role: { const: name } } },
            // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
            then: {
              type: 'object',
              ...(required && { required: ['vars'] }),
              properties: {
                vars: {
                  type: 'object',
                  additionalProperties: false,
                  properties: variables,
                  ...(required && { required }),
                },
              },
            },
          })),
        },
      },
    },
  },
};
