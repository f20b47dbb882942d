import { hash } from "node:crypto";
import type { Candidate } from "../../core/judge.ts";
import type { Repository } from "../../platform/repository.ts";

export interface Patch {
  commit: string;
  diff: string;
  /** Stays the same when the commit is rebased. Unlike git's patch id, it heeds indentation. */
  id: string;
}

/** Agent programs obey these files, so the reviewer must not get the author's version of them. */
const AGENT_INSTRUCTIONS =
  /(^|\/)((AGENTS|CLAUDE|GEMINI|PAWL)(\.\w+)?\.md|\.mcp\.json|opencode\.jsonc?|copilot-instructions\.md)$|(^|\/)\.(claude|codex|gemini|opencode|agents?|pawl)\//i;

/** As text whatever the attributes say, or the author could hide a file by calling it binary. */
const DIFF = ["diff-tree", "-r", "-M", "--patch", "--text", "--no-textconv", "--no-ext-diff"];

export async function patchesOf({ git }: Repository, candidate: Candidate): Promise<Patch[]> {
  const { base, commits = [candidate.commit], changed } = candidate;
  const patches: Patch[] = [];
  for (const commit of commits) {
    const range = [patches.at(-1)?.commit ?? base, commit];
    const [patch, tight] = await Promise.all([git.run([...DIFF, ...range]), git.run([...DIFF, "-U1", ...range])]);
    const sections = patch.split(/^(?=diff --git )/m).map((section) => {
      const [heading = ""] = section.split("\n", 1);
      const isNotes =
        /^diff --git a\/\.agent\//.test(heading) && !changed.some((path) => heading.endsWith(` b/${path}`));
      return isNotes ? "" : section.includes("\0") ? `${heading}\n(binary)\n` : section;
    });
    const unplaced = tight.replace(/^index .*|^@@ .*? @@/gm, "");
    patches.push({
      commit,
      diff: sections.join("").trimEnd(),
      id: hash("sha256", unplaced),
    });
  }
  return patches;
}

/** The tip of a copy of the commits, without their messages and with the base's instructions for agents. */
export async function neutralCopy(repository: Repository, base: string, patches: Patch[]): Promise<string> {
  let tip = base;
  for (const [index, { commit }] of patches.entries()) {
    const restored = new Map<string, string | undefined>();
    for (const path of await repository.changedPaths(base, commit)) {
      if (!AGENT_INSTRUCTIONS.test(path)) continue;
      const text = await repository.read(base, path);
      restored.set(path, text && `${text}\n`);
    }
    tip = await repository.withFiles(commit, restored, tip, `Commit ${index + 1}\n`);
  }
  return tip;
}
