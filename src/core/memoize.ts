type Key = string | number | undefined;

/** Calls `find` once for equal arguments. */
export function memoize<Args extends Key[], Result>(find: (...args: Args) => Result): (...args: Args) => Result {
  const known = new Map<string, { result: Result }>();
  return (...args) => {
    const key = args.join("\0");
    const entry = known.get(key) ?? { result: find(...args) };
    known.set(key, entry);
    return entry.result;
  };
}
