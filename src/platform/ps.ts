import { spawnSync } from "node:child_process";
import { PawlError } from "../core/errors.ts";

export interface ListedProcess {
  pid: number;
  parent: number;
  group: number;
  residentBytes: number;
  cpuMs: number;
  /** With `environment`, followed by the variables. macOS leaves them out for its own programs, such as `sh`. */
  command: string;
}

/** The processes, where there is no /proc. Undefined if `ps` cannot run: it is setuid, which macOS sandboxes refuse. */
export function listProcesses({ environment = false } = {}): ListedProcess[] | undefined {
  const columns = ["pid", "ppid", "pgid", "rss", "time", "command"].flatMap((name) => ["-o", `${name}=`]);
  const selection = environment ? "-xwwE" : "-A";
  const { status, stdout } = spawnSync("ps", [selection, ...columns], { encoding: "utf8", maxBuffer: Infinity });
  if (status !== 0) return undefined;
  return [...stdout.matchAll(/^ *(\d+) +(\d+) +(\d+) +(\d+) +([\d:.,-]+) (.*)$/gm)].map(
    ([, pid, parent, group, kb, time = "", command = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      residentBytes: 1024 * Number(kb),
      cpuMs: millisecondsOf(time),
      command,
    }),
  );
}

/** macOS prints `minutes:seconds.hundredths`, and others `[days-]hours:minutes:seconds`. */
function millisecondsOf(time: string): number {
  const parts = time.replace(",", ".").split(/[-:]/).reverse();
  return [1, 60, 3600, 86_400].reduce((sum, seconds, index) => sum + 1000 * seconds * Number(parts[index] ?? 0), 0);
}

/** Follows a running child and its descendants through `ps`, also those that start a process group of their own. */
export class ListedTree {
  /** A listing takes a process, so more often would disturb the command. */
  static readonly SAMPLE_MS = 20;
  private readonly groups: Set<number>;
  private readonly cpuByProcess = new Map<number, number>();

  /** Throws where there is no way to see a command's processes. Call it before starting one. */
  static require(measure: string): void {
    if (listProcesses()) return;
    throw new PawlError(
      `Measuring ${measure} needs \`ps\`, which cannot run here. A macOS sandbox refuses it: measure time.`,
    );
  }

  /** `root` leads a session of its own, so the groups of its descendants hold nobody else. */
  constructor(root: number) {
    this.groups = new Set([root]);
  }

  /** The processor time of every process that `sample` has seen, as it last saw them. */
  get cpuMs(): number {
    return [...this.cpuByProcess.values()].reduce((sum, ms) => sum + ms, 0);
  }

  sample(): ListedProcess[] {
    const listed = listProcesses() ?? [];
    addChildGroups(this.groups, listed);
    const members = listed.filter(({ group }) => this.groups.has(group));
    // One that has ended and awaits its parent is listed with no time.
    for (const { pid, cpuMs } of members) this.cpuByProcess.set(pid, Math.max(cpuMs, this.cpuByProcess.get(pid) ?? 0));
    return members;
  }

  residentBytes(): number {
    return this.sample().reduce((sum, { residentBytes }) => sum + residentBytes, 0);
  }
}

/** Adds the groups of all processes that a member of these groups has started. */
export function addChildGroups(groups: Set<number>, listed: ListedProcess[]): void {
  const groupOf = new Map(listed.map(({ pid, group }) => [pid, group]));
  for (const group of groups)
    for (const child of listed) if (groupOf.get(child.parent) === group) groups.add(child.group);
}
