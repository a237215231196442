import { createRequire } from 'node:module';
import type * as X509 from '@peculiar/x509';

const require = createRequire(import.meta.url);

/** Loaded at its first use: it is slow to load, and most runs issue nothing. */
export function x509Library(): typeof X509 {
  require('reflect-metadata');
  return require('@peculiar/x509');
}
