import { fileURLToPath } from 'node:url';

/** Where package.json is, whether this runs from the source or from dist/. */
export const PACKAGE_ROOT: string = fileURLToPath(new URL('../..', import.meta.url)).replace(/([\\/]dist)?[\\/]$/, '');
