// A probe is a reviewer's command that is meant to show a change of behaviour. Pawl believes only what it sees itself.
import { basename, extname } from "node:path";
import type { JudgeContext } from "../../checkouts/judge-context.ts";
import type { Criteria } from "../../core/criteria.ts";
import { MINUTE } from "../../core/duration.ts";
import type { Candidate } from "../../core/judge.ts";
import { count, shellQuote } from "../../core/text.ts";
import { type Probe, rejectedBy, type Verdict } from "../../core/verdict.ts";
import { isInside, which } from "../../platform/paths.ts";
import type { Repository } from "../../platform/repository.ts";
import { simpleCommands } from "../../shell/referenced-paths.ts";
import { toolchainOf } from "../../toolchains/file-kinds.ts";
import { BehaviourGuard, firstDifference, quoted } from "../behaviour.ts";
import type { CreateGate } from "../gate.ts";

const ONLY_SOURCE = "looks at the source or the commit instead of behaviour";

const TEXT_TOOLS =
  /^(git|[ef]?grep|rg|cat|head|tail|sed|awk|wc|cut|tr|sort|uniq|diff|cmp|ls|find|stat|test|\[|echo|printf|true|false|exit|cksum|shasum|(md5|sha\d+)sum)$/;

/** For what is no toolchain's source. */
const COMMENT_MARKS: [extensions: RegExp, mark: string][] = [
  [/^\.(sh|bash|toml|ya?ml)$/i, "#"],
  [/^\.sql$/i, "--"],
];

export function probeGuard({ timeoutMs = MINUTE }: Criteria, context: JudgeContext): BehaviourGuard {
  // Agents try their probes in bash, and even `echo` behaves differently in Debian's sh.
  const inBash = (probe: string) => (which("bash", context.gateCheckout.env) ? `bash -c ${shellQuote(probe)}` : probe);
  return new BehaviourGuard(context, { timeoutMs: Math.min(MINUTE, timeoutMs), inShell: inBash });
}

/** The difference that a probe proves, or why it proves none, which continues "its probe …". */
export async function tryProbe(
  probe: string,
  { base, commit, changed }: Candidate,
  guard: BehaviourGuard,
  repository: Repository,
): Promise<{ difference: string } | { fault: string }> {
  if (onlyReadsSource(probe, changed)) return { fault: ONLY_SOURCE };
  const before = await guard.expected(probe, base);
  if (before.code === null) return { fault: `${before.ending} without the change too` };
  const found = await guard.difference(probe, base, commit);
  if (!found) return { fault: "shows no difference" };
  // One more run, since a probe with two possible outputs repeats half the time.
  const unstable = found.unstable ?? (await guard.instability(probe, base));
  if (unstable) return { fault: `is not repeatable (${unstable})` };

  // Comments change no behaviour. A probe that notices the other side's lines in comments is reading the text.
  const commentedBase = await guard.observe(probe, await withLinesAsComments(repository, base, commit, changed));
  if (commentedBase.code !== null && firstDifference(before, commentedBase)) return { fault: ONLY_SOURCE };
  if (found.actual.code === null) return found;
  const commented = await guard.observe(probe, await withLinesAsComments(repository, commit, base, changed));
  return firstDifference(before, commented) ? found : { fault: ONLY_SOURCE };
}

function onlyReadsSource(probe: string, changed: string[]): boolean {
  const commands = simpleCommands(probe);
  if (!commands.every(({ words: [program = "true"] }) => TEXT_TOOLS.test(basename(program)))) return false;
  const isChanged = (word: string) => word === "." || changed.some((path) => isInside(word, path));
  return commands.some(
    ({ words, inputs }) => words[0] === "git" || [...words.slice(1), ...inputs].some((word) => word && isChanged(word)),
  );
}

/** A new commit that behaves as `commit` does, and has the lines that only `other` has as comments. */
async function withLinesAsComments(repository: Repository, commit: string, other: string, changed: string[]) {
  const files = new Map<string, string>();
  for (const path of changed.slice(0, 50)) {
    const mark =
      toolchainOf(path)?.comment ?? COMMENT_MARKS.find(([extensions]) => extensions.test(extname(path)))?.[1];
    const own = mark && (await repository.read(commit, path));
    // A file in another encoding would not survive being written back.
    if (!own || own.includes("\ufffd")) continue;
    const lines = new Set(own.split("\n"));
    const others = ((await repository.read(other, path)) ?? "").split("\n").filter((line) => !lines.has(line));
    files.set(path, [own, ...["", ...others].map((line) => `${mark} ${line.replaceAll("\r", "")} .`), ""].join("\n"));
  }
  return repository.withFiles(commit, files);
}

/** Rejects a candidate that changes what an earlier review's proven probe shows, with or without a reviewer now. */
export const probesGate: CreateGate = (criteria, context) => {
  const guard = probeGuard(criteria, context);
  return {
    runsCommands: true,
    async check({ base, commit, probes = [] }) {
      const flags: string[] = [];
      for (const probe of probes) {
        const found = await guard.difference(probe.command, base, commit);
        if (found?.unstable)
          flags.push(`The probe ${quoted(probe.command)} is no longer repeatable, and did not guard it.`);
        else if (found) return { stop: stoppedByProbe(probe, found.difference, "it repeats what a review rejected") };
      }
      const held = probes.length - flags.length;
      return { flags, passed: held > 0 ? `${count(held, "probe")} from earlier reviews` : undefined };
    },
  };
};

export function stoppedByProbe(probe: Probe, difference: string, opening: string): Verdict {
  const reason = `${opening}: ${probe.reason} (the probe shows it: ${difference})`;
  return { ...rejectedBy("review", reason, `$ ${probe.command}\n${difference}`), probe };
}
