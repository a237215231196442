// Slow to load, and most runs issue nothing: import whatever uses this at the moment that it is needed.
// The polyfill must run first, and the bundler would reorder static imports.
await import('reflect-metadata');

export const x509 = await import('@peculiar/x509');
