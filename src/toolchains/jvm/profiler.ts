import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { memoize } from "../../core/memoize.ts";
import { shellQuote } from "../../core/text.ts";
import { which } from "../../platform/paths.ts";
import { type Frame, ProfileFailed, type Profiler, type ProfilerContext, type Sample } from "../profiler.ts";

const PERIOD_MS = 2;

const event = (name: string, settings: Record<string, string>) =>
  `<event name="jdk.${name}">${Object.entries({ enabled: "true", ...settings })
    .map(([key, value]) => `<setting name="${key}">${value}</setting>`)
    .join("")}</event>`;

const SETTINGS = `<configuration version="2.0">
${event("ExecutionSample", { period: `${PERIOD_MS} ms` })}
${event("NativeMethodSample", { period: `${PERIOD_MS} ms` })}
${event("GarbageCollection", { threshold: "0 ms" })}
${event("ObjectAllocationSample", { throttle: "300/s", stackTrace: "true" })}
</configuration>`;

/** In milliseconds, or in bytes. */
const UNITS: Record<string, number> = { ms: 1, s: 1e3, bytes: 1, kB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30 };

export const flightRecorder: Profiler = {
  name: "Flight Recorder",
  async sample(command, context) {
    const { scratch, env, run } = context;
    jfrOf(context);
    const settings = join(scratch, "pawl.jfc");
    writeFileSync(settings, SETTINGS);
    // Every JVM reads this variable, so it reaches JMH's forks too. Given a folder, each writes a file of its own.
    const options = [
      `"-XX:StartFlightRecording=settings=${settings},filename=${scratch},dumponexit=true"`,
      // Otherwise the time of an inlined method would be its caller's.
      "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints",
    ];
    await run(command, { JAVA_TOOL_OPTIONS: [env.JAVA_TOOL_OPTIONS ?? [], options].flat().join(" ") });
    const events = await eventsOf("ExecutionSample,NativeMethodSample,GarbageCollection", context);
    return events.flatMap(({ type, amount, stack }): Sample[] => {
      if (type === "GarbageCollection")
        return [{ weight: amount, stack: [{ name: "garbage collection" }], kind: "memory" }];
      const isNative = type === "NativeMethodSample";
      // Threads that wait for input are sampled as native too.
      if (isNative && !stack.some(({ file }) => file)) return [];
      const isStartup = stack.some(({ name }) =>
        /\.<clinit>$|^ClassLoader\.loadClass$|^JavaCompiler\.|^Main\.compile$/.test(name),
      );
      return [{ weight: PERIOD_MS, stack, kind: isNative ? "native" : undefined, isStartup }];
    });
  },
  async allocations(_command, context) {
    const events = await eventsOf("ObjectAllocationSample", context);
    return events.map(({ amount, stack }) => ({ weight: amount, stack }));
  },
};

function jfrOf({ env }: ProfilerContext): string {
  const found = which("jfr", { PATH: [env.JAVA_HOME ? join(env.JAVA_HOME, "bin") : [], env.PATH].flat().join(":") });
  if (!found) throw new ProfileFailed("Flight Recorder's files are read by the JDK's jfr, which is not on PATH");
  return found;
}

/** Reads the text of `jfr print`, whose JSON is fifty times as large. */
async function eventsOf(types: string, context: ProfilerContext) {
  const events: { type: string; amount: number; stack: Frame[] }[] = [];
  const frameOf = frameFinder(context);
  const onLine = (line: string) => {
    const type = /^jdk\.(\w+) \{/.exec(line)?.[1];
    if (type) events.push({ type, amount: 0, stack: [] });
    const [, amount, unit = ""] = /^ {2}(?:sumOfPauses|weight) = ([\d.]+) (\w+)/.exec(line) ?? [];
    const [, owner, method, at] = /^ {4}([\w.$]+)\.([\w$<>-]+)\(.*\)(?:\s+line:\s+(\d+))?/.exec(line) ?? [];
    const current = events.at(-1);
    if (current && amount) current.amount = Number(amount) * (UNITS[unit] ?? 0);
    if (owner && method) current?.stack.push(frameOf(owner, method, Number(at) || 0));
  };
  for (const name of readdirSync(context.scratch).filter((file) => file.endsWith(".jfr"))) {
    const args = [
      "-J-Duser.language=en",
      "print",
      "--stack-depth",
      "64",
      "--events",
      types,
      join(context.scratch, name),
    ];
    await context.run([jfrOf(context), ...args].map(shellQuote).join(" "), {}, onLine);
  }
  return events;
}

/** A recording names classes and not files, and does not say where a method starts. */
function frameFinder({ dir, files, extensions }: ProfilerContext) {
  const sources = files.filter((file) => extensions.includes(posix.extname(file).slice(1)));
  return memoize((owner: string, method: string, at: number): Frame => {
    const name = `${owner.slice(owner.lastIndexOf(".") + 1)}.${method}`;
    const stem = `/${owner.replace(/(Kt)?(\$.*)?$/, "").replaceAll(".", "/")}`;
    const path = sources.find((file) => `/${file.replace(/\.\w+$/, "")}`.endsWith(stem));
    if (!path) return { name };
    const own = method === "<init>" ? name.replace(/^.*\$|\..*/g, "") : (/^lambda\$(\w+)/.exec(method)?.[1] ?? method);
    const declares = new RegExp(
      String.raw`^\s*(?!return\b|else\b|throw\b|new\b)\w[\w<>\[\]?,.@ ]* ${own.replace(/\W/g, ".")}\s*\([^;]*(\{|$)`,
    );
    const above = readFileSync(join(dir, path), "utf8").split(/\r?\n/).slice(0, at);
    return { name, file: join(dir, path), line: above.findLastIndex((line) => declares.test(line)) + 1 || 1, at };
  });
}
