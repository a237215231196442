import type { MemberPlatform } from '../platform.js';
import { k0sMember } from './k0s/member.js';
import { openshiftNode } from './openshift/node.js';

/** Apart from the list of controllers, whose steps themselves need the member platforms. */
export const CONTROLLED_MEMBERS: MemberPlatform[] = [k0sMember, openshiftNode];
