import { join, posix } from "node:path";
import { shellQuote } from "../core/text.ts";
import { gitAt } from "../platform/git.ts";
import { isInside, which } from "../platform/paths.ts";
import { type Frame, ProfileFailed, type Profiler } from "./profiler.ts";

const SOURCES = ["c", "h", "cc", "cpp", "cxx", "hpp", "rs", "go", "zig"].map((ending) => `*.${ending}`);
const STANDARD_LIBRARY = /^<?&?(core|alloc|std|hashbrown|__gnu_cxx)::|^(runtime|syscall|internal\/\w+)\./;
const LOOKED_UP = 60;

export const perf: Profiler = {
  name: "perf",
  async sample(command, { dir, env, scratch, run }) {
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
    const counts = new Map<string, number>();
    await run(`perf script -i ${data} -F ip,sym,dso`, {}, (line) => {
      const symbol = line.replace(/^\s*\w+ /, "");
      counts.set(symbol, (counts.get(symbol) ?? 0) + 1);
    });

    const symbols = [...counts]
      .toSorted((a, b) => b[1] - a[1])
      .map(([line, weight]) => {
        const [, symbol = line, program = ""] = /^(.*) \((.*?)(?: \(deleted\))?\)$/.exec(line) ?? [];
        const name = symbol === "[unknown]" ? posix.basename(program) : plainName(symbol);
        // `go run` builds outside the checkout.
        const built = isInside(dir, program) || program.includes("/go-build");
        return { name, weight, program, own: built && symbol !== "[unknown]" && !STANDARD_LIBRARY.test(name) };
      });
    const wanted = symbols.filter(({ own }) => own).slice(0, LOOKED_UP);
    const words = wanted.flatMap(({ name }) => ["-e", partsOf(name).at(-1) ?? name]);
    const grep = ["grep", "-n", "-z", "-w", "-F", ...words, "--", ...SOURCES];
    const lines = (wanted.length > 0 && (await gitAt(dir, env).ask(grep))) || "";
    return symbols.map((symbol) => {
      const place = wanted.includes(symbol) ? definitionOf(symbol.name, lines, symbol.program) : undefined;
      return { weight: symbol.weight, stack: [{ name: symbol.name, ...place, file: place && join(dir, place.file) }] };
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
export function definitionOf(name: string, lines: string, program = ""): Required<Omit<Frame, "name">> | undefined {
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
