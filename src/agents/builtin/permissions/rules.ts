// The `deny` and `ask` rules of Claude Code's settings. They only take rights away, so they need no trust.
import { basename, dirname, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { entriesOf, isInside } from "../../../platform/paths.ts";
import type { Workspace } from "../../../platform/workspace.ts";
import { followLinks, meaningsOf, type Places } from "../../../sandbox/places.ts";
import { claudeToolName, matchesWildcard, permissionRules, type Rule } from "../../claude-settings.ts";
import { type CommandReach, reachOf } from "./assess-command.ts";
import type { Access } from "./gate.ts";

const WRITING_TOOLS = ["Edit", "Write", "MultiEdit"];

export class PermissionRules {
  private readonly rules: (Rule & { covers(path: string): boolean })[];

  constructor(
    workspace: Workspace,
    private readonly places: Places,
  ) {
    // A run's checkout holds copies of the user's files.
    const roots = [places.root, followLinks(workspace.root)];
    this.rules = permissionRules(workspace).map((rule) => ({ ...rule, covers: pathMatcher(rule, roots, places) }));
  }

  /** The rule that holds back a call. One that denies comes before one that asks. */
  find(tool: string, access: Access): Rule | undefined {
    if (this.rules.length === 0) return undefined;
    const name = claudeToolName(tool);
    const reach = this.reachOf(access);
    return this.rules.find((rule) => {
      const { pattern } = rule;
      if (rule.tool === "Read") return reads(reach, rule.covers) || reach.written.some(rule.covers);
      if (WRITING_TOOLS.includes(rule.tool)) return reach.written.some(rule.covers);
      if (!matchesWildcard(rule.tool, name) && !name.startsWith(`${rule.tool}__`)) return false;
      if (pattern === undefined) return true;
      if (access.kind === "fetch") return isAtDomain(access.url, pattern);
      if (access.kind === "other") return matchesWildcard(pattern, access.subject.replace(/^skill /, ""));
      return reach.commands.some((command) => matchesWildcard(pattern, command));
    });
  }

  /** Whether a search must leave out the file at this real path. */
  readonly hides = (path: string): boolean => this.rules.some((rule) => rule.tool === "Read" && rule.covers(path));

  private reachOf(access: Access): CommandReach {
    if (access.kind === "command") return reachOf(access.command, this.places);
    const { cwd } = this.places;
    // A rule may name a link, or what it leads to.
    const paths = "path" in access ? [resolve(cwd, access.path), ...meaningsOf(access.path, cwd, this.places)] : [];
    return { commands: [], named: paths, globs: [], written: access.kind === "write" ? paths : [] };
  }
}

function reads({ named, globs }: CommandReach, covers: (path: string) => boolean): boolean {
  return (
    named.some(covers) ||
    globs.some(({ folder, glob }) => {
      const matches = picomatch(glob, { dot: glob === "**" });
      const depth = glob.includes("**") ? Infinity : glob.split("/").length;
      return anyBelow(folder, depth, (path) => covers(path) && matches(relative(folder, path)));
    })
  );
}

function anyBelow(folder: string, depth: number, test: (path: string) => boolean): boolean {
  return entriesOf(folder).some((entry) => {
    const path = join(folder, entry.name);
    const descends = depth > 1 && entry.isDirectory() && !/^(\.git|node_modules)$/.test(entry.name);
    return test(path) || (descends && anyBelow(path, depth - 1, test));
  });
}

/** Patterns are gitignore's, from the project's top. `//` starts at the file system's root, and `~/` at the home. */
function pathMatcher({ tool, pattern = "//**" }: Rule, roots: string[], { userHome, cwd }: Places) {
  if (tool !== "Read" && !WRITING_TOOLS.includes(tool)) return () => false;
  const [, start = "", rest = ""] = /^(\/\/|~\/|\.?\/)?(.*?)\/?$/s.exec(pattern) ?? [];
  // Users also write an absolute path with one slash.
  const folders = { "//": ["/"], "~/": [userHome], "/": [...roots, "/"] }[start] ?? [...roots, cwd];
  const glob = start === "" && !rest.includes("/") ? `**/${rest}` : rest;
  const matchers = [...new Set(folders)].flatMap((folder) => {
    const { base, glob: below } = picomatch.scan(glob);
    const written = resolve(folder, base);
    const matches = below ? picomatch([below, `${below}/**`], { dot: true, nocase: true }) : () => true;
    return [written, followLinks(written), join(followLinks(dirname(written)), basename(written))].map(
      (top) => (path: string) => isInside(top.toLowerCase(), path) && matches(relative(top.toLowerCase(), path)),
    );
  });
  return (path: string) => matchers.some((matches) => matches(path.toLowerCase()));
}

function isAtDomain(url: string, pattern: string): boolean {
  const domain = pattern.replace(/^domain:/, "").toLowerCase();
  const host = URL.canParse(url) ? new URL(url).hostname.replace(/\.$/, "") : "";
  return matchesWildcard(domain, host) || host.endsWith(`.${domain}`);
}
