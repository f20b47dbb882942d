type Key = string | number | undefined;

/** Calls `find` once for equal arguments, or again if its promise was rejected. */
export function memoize<Args extends Key[], Result>(find: (...args: Args) => Result): (...args: Args) => Result {
  const known = new Map<string, { result: Result }>();
  return (...args) => {
    const key = args.join("\0");
    const entry = known.get(key);
    if (entry) return entry.result;
    const result = find(...args);
    known.set(key, { result });
    if (result instanceof Promise) result.catch(() => known.delete(key));
    return result;
  };
}
