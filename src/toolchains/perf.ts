import { join, posix } from "node:path";
import { shellQuote } from "../core/text.ts";
import { gitAt } from "../platform/git.ts";
import { isInside, which } from "../platform/paths.ts";
import { ProfileFailed, type Profiler, type Sample } from "./profiler.ts";

const STANDARD_LIBRARY = /^<?&?(core|alloc|std|hashbrown|__gnu_cxx)::|^(runtime|syscall|internal\/\w+)\./;
const MEMORY =
  /^(_int_|__libc_|__r\w+_)?(malloc|[cr]e?alloc|dealloc|c?free)|^operator (new|delete)|^runtime\.(mallocgc|gc[A-Z]|scanobject|greyobject|findObject)/;
const LOADER = /\/ld-[^/]*\.so/;
const LOOKED_UP = 60;

export const perf: Profiler = {
  name: "perf",
  async sample(command, { dir, env, scratch, extensions, run }) {
    if (!which("perf", env)) {
      throw new ProfileFailed(
        "native code is profiled with Linux's perf, which is not installed (apt install linux-perf)",
      );
    }
    const data = shellQuote(join(scratch, "perf.data"));
    // The software clock is there on virtual machines too, and a user may sample their own code with it.
    await run(
      `perf record --quiet --no-buildid-cache -e cpu-clock:u -F 997 -o ${data} -- sh -c ${shellQuote(command)}`,
    );
    // Each sample is a line with its symbol, and then one with `file:line` if the program has debug information.
    const counts = new Map<string, number>();
    const places = new Map<string, Map<string, number>>();
    let symbol = "";
    // perf dies if it is asked for lines without binutils, or for those of a program that is gone.
    const script = `perf script -i ${data} -F ip,sym,dso`;
    const report = shellQuote(join(scratch, "samples"));
    const either = `${script},srcline --full-source-path > ${report} || ${script} > ${report}`;
    await run(`${either} && cat ${report}`, {}, (line) => {
      const found = /^\s*[\da-f]+ (.*\))$/.exec(line)?.[1];
      symbol = found ?? symbol;
      const tally = found ? counts : (places.get(symbol) ?? new Map<string, number>());
      if (!found) places.set(symbol, tally);
      tally.set(found ?? line.trim(), (tally.get(found ?? line.trim()) ?? 0) + 1);
    });

    const symbols = [...counts]
      .toSorted((a, b) => b[1] - a[1])
      .map(([line, weight]) => {
        const [, symbol = line, program = ""] = /^(.*) \((.*?)(?: \(deleted\))?\)$/.exec(line) ?? [];
        const name = symbol === "[unknown]" ? posix.basename(program) : plainName(symbol);
        // `go run` builds outside the checkout.
        const built = isInside(dir, program) || program.includes("/go-build");
        return {
          name,
          weight,
          program,
          places: places.get(line) ?? [],
          own: built && symbol !== "[unknown]" && !STANDARD_LIBRARY.test(name),
        };
      });
    const wanted = symbols.filter(({ own }) => own).slice(0, LOOKED_UP);
    const words = wanted.flatMap(({ name }) => ["-e", partsOf(name).at(-1) ?? name]);
    const grep = ["grep", "-n", "-z", "-w", "-F", ...words, "--", ...extensions.map((extension) => `*.${extension}`)];
    const lines = (wanted.length > 0 && (await gitAt(dir, env).ask(grep))) || "";
    return symbols.flatMap((symbol): Sample[] => {
      const { name, weight, program } = symbol;
      const place = wanted.includes(symbol) ? definitionOf(name, lines, program) : undefined;
      if (!place)
        return [
          {
            weight,
            stack: [{ name }],
            kind: MEMORY.test(name) ? "memory" : undefined,
            isStartup: LOADER.test(program),
          },
        ];
      const frame = { name: name.replace(/^[\w./-]*\//, ""), file: join(dir, place.file), line: place.line };
      const known = [...symbol.places].flatMap(([where, count]) => {
        const [, file = "", at] = /^(.*):(\d+)/.exec(where) ?? [];
        return posix.normalize(file) === frame.file ? { weight: count, stack: [{ ...frame, at: Number(at) }] } : [];
      });
      return [...known, { weight: known.reduce((rest, part) => rest - part.weight, weight), stack: [frame] }];
    });
  },
};

/** Without Rust's hash, and the suffixes that compilers give to parts and copies of a function. */
function plainName(symbol: string): string {
  return symbol.replace(/::h[0-9a-f]{16}\b|\.(part|isra|constprop|cold|llvm|lto_priv)(\.\d+)?/g, "");
}

/** The names that lead to a function, its own last. A closure counts as the function that it is in. */
function partsOf(name: string): string[] {
  return name.replace(/(::\{\{?closure.*|\.func\d.*|(?<=\w)\(.*|(::)?<[^<>]*>$)/, "").match(/[A-Za-z_]\w*/g) ?? [];
}

/**
 * Where a function is defined, among the `file\0line\0text` lines of `git grep`. Release builds carry no line numbers,
 * and building with them would profile another program than the one that is measured.
 */
export function definitionOf(name: string, lines: string, program = ""): { file: string; line: number } | undefined {
  const parts = partsOf(name);
  const own = parts.at(-1);
  const defines = new RegExp(
    String.raw`\bfn ${own}\b|^func (\(.*?\) )?${own}\b|^(\w[^=;]*[\s*&:])?${own}\s*\([^;]*(\{|$)|^\s+(?!return|else|if|for|while)\w[\w:<>*& ]*[\s*&]${own}\s*\([^;]*\{`,
  );
  const found = lines.split("\n").flatMap((entry) => {
    const [file = "", line, text = ""] = entry.split("\0");
    const closeness = [...parts.slice(0, -1), posix.basename(program)].filter((part) =>
      `${file} ${text}`.includes(part),
    ).length;
    return own && defines.test(text) ? { file, line: Number(line), closeness } : [];
  });
  const [best] = found.toSorted((a, b) => b.closeness - a.closeness);
  return best && { file: best.file, line: best.line };
}
