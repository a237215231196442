import { ROLES } from '../../roles/index.js';
import type { Role } from '../../roles/role.js';
import { present } from '../model/facts/facts.js';
import { importRole, isRolePath } from './own-role.js';
import type { Playbook } from './playbook.js';

const ownRoles = new Map<string, Role>();

/** Imports the playbook's own roles. Planning is synchronous, so that comes first. */
export async function loadOwnRoles({ roles }: Playbook): Promise<void> {
  for (const { role } of roles) if (isRolePath(role)) ownRoles.set(role, await importRole(role));
}

export function rolesOf(playbook: Playbook): Role[] {
  return playbook.roles.map(({ role }) =>
    present(ownRoles.get(role) ?? ROLES.find(({ name }) => name === role), `role ${role}`),
  );
}

export function isReadOnly(playbook: Playbook): boolean {
  return rolesOf(playbook).every((role) => role.readOnly);
}
