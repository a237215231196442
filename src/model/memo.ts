export function memo<V>(cache: Map<string, V>, key: string, make: () => V): V {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

/** Remembers what `derive` gives for each object. The object must not change afterwards. */
export function perObject<K extends object, V>(derive: (key: K) => V): (key: K) => V {
  const known = new WeakMap<K, V>();
  return (key) => {
    if (!known.has(key)) known.set(key, derive(key));
    return known.get(key) as V;
  };
}

/** Far more than one inventory has URLs, and few enough that a program which plans for ever does not grow. */
const TEXTS_KEPT = 10_000;

/** Remembers what `derive` gives for each text. The result is shared, so it must not be changed. */
export function perText<V>(derive: (text: string) => V): (text: string) => V {
  const known = new Map<string, V>();
  return (text) => {
    const found = known.get(text);
    if (found !== undefined) return found;
    if (known.size >= TEXTS_KEPT) known.clear();
    return memo(known, text, () => derive(text));
  };
}
