import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import { shellQuote } from "../../core/text.ts";
import type { Frame, Profiler, Sample } from "../profiler.ts";

/** Every Python process loads this at its start, so it reaches those behind scripts and test runners too. */
const SITECUSTOMIZE = `
"""PYTEST_DONT_REWRITE"""
import atexit, cProfile, os, sys

here = os.path.dirname(__file__)
profiler = cProfile.Profile()

def save():
    profiler.disable()
    import json
    entries = profiler.getstats()
    index = {id(entry.code): n for n, entry in enumerate(entries)}
    def describe(code):
        if isinstance(code, str):
            return {"name": code}
        file = code.co_filename if code.co_filename.startswith("<") else os.path.abspath(code.co_filename)
        return {"name": getattr(code, "co_qualname", code.co_name), "file": file, "line": code.co_firstlineno}
    def calls(entry):
        return [[index[id(call.code)], call.totaltime] for call in entry.calls or () if id(call.code) in index]
    with open(os.path.join(here, "%d.json" % os.getpid()), "w") as out:
        json.dump([{"frame": describe(e.code), "own": e.inlinetime, "calls": calls(e)} for e in entries], out)

# This file hides any other of its name.
sys.path[:] = [path for path in sys.path if path != here]
own = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    pass
sys.modules["sitecustomize"] = own

# As a plugin of pytest, this profiles just the calls that pytest-benchmark times. Its own set-up can take far longer.
def pytest_configure():
    from pytest_benchmark.fixture import BenchmarkFixture
    make_runner = BenchmarkFixture._make_runner
    def make_profiled_runner(*args):
        runner = make_runner(*args)
        return lambda loops: profiler.runcall(runner, loops)
    BenchmarkFixture._make_runner = make_profiled_runner

# pytest-benchmark pauses any profiler that it can see, for just the part that matters.
sys.getprofile = lambda: None
atexit.register(save)
if __name__ not in os.environ.get("PYTEST_PLUGINS", ""):
    profiler.enable()
`;

const graphSchema = z.array(
  z.object({
    frame: z.object({ name: z.string(), file: z.string().optional(), line: z.number().optional() }),
    own: z.number(),
    /** The functions that it called, by index, each with the time of those calls. */
    calls: z.array(z.tuple([z.number(), z.number()])),
  }),
);

export const cProfile: Profiler = {
  name: "cProfile",
  async sample(command, { scratch, env, run, isProjectFile }) {
    writeFileSync(join(scratch, "sitecustomize.py"), SITECUSTOMIZE);
    const hooked = command.replace(/\bPYTHONPATH=/g, (name) => `${name}${shellQuote(scratch)}${delimiter}`);
    await run(hooked, {
      PYTHONPATH: [scratch, env.PYTHONPATH].filter(Boolean).join(delimiter),
      ...(command.includes("--benchmark-json") && {
        PYTEST_PLUGINS: ["sitecustomize", env.PYTEST_PLUGINS].filter(Boolean).join(","),
      }),
    });
    return readdirSync(scratch)
      .filter((name) => name.endsWith(".json"))
      .flatMap((name) => readCallGraph(readFileSync(join(scratch, name), "utf8"), isProjectFile));
  },
};

/** cProfile records callers and not stacks, so a library function's time is divided among its callers by their calls. */
export function readCallGraph(text: string, isProjectFile: (file: string) => boolean): Sample[] {
  const graph = parseJson(graphSchema, text) ?? [];
  const callers = graph.map((): { from: number; seconds: number }[] => []);
  for (const [from, { calls }] of graph.entries())
    for (const [to, seconds] of calls) if (to !== from) callers[to]?.push({ from, seconds });
  const smallest = graph.reduce((sum, { own }) => sum + own, 0) / 10_000;

  function upward(leaf: Frame, path: number[], weight: number): Sample[] {
    const [at = 0] = path;
    const frame = graph[at]?.frame;
    const above = (callers[at] ?? []).filter(({ from }) => !path.includes(from));
    if (frame?.file && isProjectFile(frame.file)) {
      const [main] = above.toSorted((a, b) => b.seconds - a.seconds);
      return [{ weight, stack: [...new Set([leaf, frame, (main && graph[main.from]?.frame) ?? frame])] }];
    }
    const total = above.reduce((sum, { seconds }) => sum + seconds, 0);
    if (total === 0 || weight < smallest) return [{ weight, stack: [leaf] }];
    return above.flatMap(({ from, seconds }) => upward(leaf, [from, ...path], (weight * seconds) / total));
  }
  return graph.flatMap(({ frame, own }, index) => {
    frame.name = frame.name
      .replace(/^<method '(\w+)' of '([\w.]+)' objects>$/, "$2.$1")
      .replace(/^<built-in method (?:builtins\.)?([\w.]+).*>$/, "$1");
    return upward(frame, [index], own);
  });
}
