import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { startModelServer } from "../test/support/model-server.ts";
import { Project } from "../test/support/project.ts";
import { median } from "./figures.ts";
import { isOffline } from "./offline.ts";

const TIME_LIMIT_MS = 60_000;

/** One contender's empty repository, home and scripted model, which last over its runs as a user's would. */
export class Arena {
  readonly project = new Project();

  static async open(contender) {
    if (!isOffline()) throw new Error("Agents are run only offline. Wrap the benchmark in offline().");
    const arena = new Arena();
    arena.contender = contender;
    arena.server = await startModelServer((request) => arena.script(request));
    arena.project.allow("bwrap", "socat", "rg");
    const { command, env, files = {} } = contender.launch(arena.server.url);
    Object.assign(arena.project.env, env);
    arena.command = command;
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(arena.project.home, path)), { recursive: true });
      writeFileSync(join(arena.project.home, path), content);
    }
    return arena;
  }

  /** Has the agent make so many shell calls, one for each request. With none, it times the start alone. */
  async run(rounds = 0) {
    const [times, requests] = [[], []];
    let memory;
    this.script = (request) => {
      if (request.tools.length === 0) return "A title";
      times.push(performance.now());
      requests.push(request);
      if (requests.length <= rounds) return { calls: [this.contender.shell(`touch round-${requests.length}`)] };
      memory = peakMemory(child.pid);
      return "Done.";
    };
    const { dir, env } = this.project;
    const [program, ...args] = this.command;
    const started = performance.now();
    const child = spawn(program, args, { cwd: dir, env, stdio: ["ignore", "ignore", "pipe"], timeout: TIME_LIMIT_MS });
    let stderr = "";
    child.stderr.on("data", (chunk) => {
      stderr += chunk;
    });
    const [code] = await once(child, "exit");

    const made = readdirSync(dir).filter((file) => file.startsWith("round-"));
    for (const file of made) rmSync(join(dir, file));
    if (code !== 0 || !memory || made.length !== rounds) {
      const said = `${stderr}\n${requests.at(-1)?.results.at(-1) ?? ""}`;
      throw new Error(
        `${this.contender.name} ran ${made.length} of ${rounds} commands and exited with ${code}:\n${said}`,
      );
    }
    return {
      startMs: times[0] - started,
      roundMs: (times.at(-1) - times[0]) / rounds,
      medianRoundMs: median(times.slice(1).map((time, index) => time - times[index])),
      firstBytes: Buffer.byteLength(JSON.stringify(requests[0].body)),
      largestMiB: Math.max(...memory),
      totalMiB: memory.reduce((sum, size) => sum + size),
      requests,
    };
  }

  async close() {
    await this.server.close();
    this.project.remove();
  }
}

/** Each contender's runs, after one to warm up. They take turns, so that a busy machine slows all alike. */
export async function interleaved(contenders, runs, rounds) {
  const arenas = await Promise.all(contenders.map(Arena.open));
  const results = contenders.map(() => []);
  try {
    for (let run = 0; run <= runs; run++) {
      for (const [index, arena] of arenas.entries()) results[index].push(await arena.run(rounds));
    }
  } finally {
    await Promise.all(arenas.map((arena) => arena.close()));
  }
  return results.map((all) => all.slice(1));
}

/** The peak resident size, in MiB, of a process and of each of its live descendants. */
export function peakMemory(pid) {
  const processes = readdirSync("/proc").flatMap((name) => {
    try {
      const status = Number(name) ? readFileSync(`/proc/${name}/status`, "utf8") : "";
      const field = (key) => Number(new RegExp(`^${key}:\\s+(\\d+)`, "m").exec(status)?.[1] ?? 0);
      return { id: Number(name), parent: field("PPid"), size: field("VmHWM") / 1024 };
    } catch {
      return []; // Gone since the listing.
    }
  });
  const family = processes.filter(({ id }) => id === pid);
  for (const { id } of family) family.push(...processes.filter(({ parent }) => parent === id));
  return family.map(({ size }) => size);
}
