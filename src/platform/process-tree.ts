import { readdirSync } from "node:fs";
import { readProc, signal } from "./descendants.ts";
import { namesIn } from "./paths.ts";

/** `ProcessTree` needs Linux's /proc. */
export const CAN_FOLLOW_PROCESSES = process.platform === "linux";

/** Some containers fake the last process id, so now and then the tree looks for new members regardless. */
const FULL_SCAN_EVERY = 16;
/** Until it calls exec, a new process reports its parent's memory as its own. */
const EXEC_MS = 20;
const MS_PER_TICK = 10;

interface Member {
  group: number;
  foundAt: number;
  threads: string[];
}

/**
 * Follows a running child and its descendants, also those that start a process group of their own, as `timeout` and
 * sandboxes do. It is cheap enough to ask every few milliseconds.
 */
export class ProcessTree {
  private readonly members = new Map<number, Member>();
  private readonly cpuByThread = new Map<number, number>();
  private strangers = new Set<number>();
  private lastPid = "";
  private looks = 0;

  /** `root` leads a session of its own. */
  constructor(private readonly root: number) {}

  /** How many of its threads are running or waiting for a core. With none, it is waiting for something else. */
  runnable(): number {
    this.update();
    let count = 0;
    for (const [pid, member] of this.members) {
      const stats = member.threads.flatMap((thread) => readStat(`${pid}/task/${thread}`) ?? []);
      for (const { id, cpuMs } of stats) this.cpuByThread.set(id, cpuMs);
      count += stats.filter(({ state }) => state === "R").length;
      if (stats[0]) member.group = stats[0].group;
      else this.members.delete(pid);
    }
    return count;
  }

  /** The processor time of every thread that `runnable` has seen, as it last saw them. */
  get cpuMs(): number {
    return [...this.cpuByThread.values()].reduce((sum, ms) => sum + ms, 0);
  }

  /** The memory of all its processes together, or the peak of any one of them if that is more. */
  residentBytes(): number {
    this.update();
    let [total, peak] = [0, 0];
    for (const [pid, { foundAt }] of this.members) {
      const status = readProc(`${pid}/status`);
      const bytes = (field: string) => 1024 * Number(new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(status)?.[1] ?? 0);
      if (performance.now() - foundAt > EXEC_MS) total += bytes("VmRSS");
      peak = Math.max(peak, bytes("VmHWM"));
    }
    return Math.max(total, peak);
  }

  /** Signals the process groups that it had when it was last asked. */
  signal(name: "SIGSTOP" | "SIGCONT"): void {
    const groups = new Set([this.root, ...[...this.members.values()].map(({ group }) => group)]);
    for (const group of groups) signal(-group, name);
  }

  private update(): void {
    const lastPid = readProc("loadavg").split(" ").at(-1) ?? "";
    if (lastPid === this.lastPid && ++this.looks % FULL_SCAN_EVERY !== 0) return;
    this.lastPid = lastPid;
    const pids = new Set(readdirSync("/proc").map(Number).filter(Boolean));
    for (const pid of this.members.keys()) if (!pids.has(pid)) this.members.delete(pid);
    this.strangers = new Set([...this.strangers].filter((pid) => pids.has(pid)));
    for (const pid of pids) this.classify(pid);
    for (const [pid, member] of this.members) member.threads = namesIn(`/proc/${pid}/task`);
  }

  /** Whether the process is a member. Its parent is classified first, since ids wrap around. */
  private classify(pid: number): boolean {
    if (this.members.has(pid)) return true;
    if (this.strangers.has(pid)) return false;
    this.strangers.add(pid);
    const stat = readStat(String(pid));
    if (!stat || !(stat.session === this.root || this.classify(stat.parent))) return false;
    this.strangers.delete(pid);
    this.members.set(pid, { group: stat.group, foundAt: performance.now(), threads: [] });
    return true;
  }
}

/** The cores that this process may use. */
export function allowedCores(): number[] {
  const list = /^Cpus_allowed_list:\s*(\S+)/m.exec(readProc("self/status"))?.[1];
  return (list?.split(",") ?? []).flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, i) => first + i);
  });
}

function readStat(path: string) {
  const text = readProc(`${path}/stat`);
  // The program's name comes second, in brackets, and may hold anything.
  const [state, ...rest] = text.slice(text.lastIndexOf(")") + 2).split(" ", 13);
  const [parent = 0, group = 0, session = 0] = rest.map(Number);
  // A process that is being collected reports group 0 or −1, which `kill` would take for Pawl's own or for init.
  if (!(group > 1)) return undefined;
  const cpuMs = MS_PER_TICK * (Number(rest[10]) + Number(rest[11]));
  return { id: Number.parseInt(text, 10), state, parent, group, session, cpuMs };
}
