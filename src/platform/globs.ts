import picomatch from "picomatch";

/** Globs start at the repository's root. One that matches a folder covers all below it, and `!glob` excepts. */
export function globMatcher(globs: string[]): (path: string) => boolean {
  const exceptions = globs.filter(isException).map((glob) => glob.slice(1));
  const wanted = globs.filter((glob) => !isException(glob));
  const included = anyOf(wanted.length === 0 && exceptions.length > 0 ? ["**"] : wanted);
  const excepted = anyOf(exceptions);
  return (path) => included(path) && !excepted(path);
}

export function isException(glob: string): boolean {
  return glob.startsWith("!");
}

function anyOf(globs: string[]): (path: string) => boolean {
  const patterns = globs.flatMap((glob) => {
    const bare = glob.normalize("NFC").replace(/^(\.?\/)+|\/+$/g, "");
    return bare === "" || bare === "." ? ["**"] : [bare, `${bare}/**`];
  });
  // Without the `s` flag, a line feed in a file's name would slip past `**`.
  const matches = picomatch(patterns, { dot: true, flags: "s" });
  return (path) => matches(path.normalize("NFC"));
}
