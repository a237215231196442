import { type Facts, present } from '../model/facts/facts.js';
import { k0s } from './k0s/index.js';
import { openshift } from './openshift/index.js';
import type { Controller } from './owner.js';

export const CONTROLLERS: Controller[] = [k0s, openshift];

export function controllerOf({ controller }: Facts): Controller | undefined {
  const found = CONTROLLERS.find(({ name }) => name === controller?.platform);
  return controller && present(found, `controller ${controller.platform}`);
}
