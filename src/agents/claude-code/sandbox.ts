import { appendFileSync, existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { type Env, isFolder, privateDir, removeTree } from "../../platform/paths.ts";
import { readTextIfPresent } from "../../platform/text-file.ts";
import { privateCaches } from "../../sandbox/caches.ts";
import { writablePaths } from "../../sandbox/places.ts";
import { isolationProblem, nestingProblem } from "../../sandbox/trial.ts";
import { claudeHome } from "../claude-settings.ts";
import type { CliTurn } from "../cli-agent.ts";

/**
 * The `sandbox` section of Claude Code's settings. It ignores the project's own once unsandboxed commands are
 * forbidden, so what a project needs comes from Pawl's config.
 */
export function sandboxSettings({
  sandbox,
  mode = "auto-accept",
  cwd,
  env,
  config,
  workspace,
  scratch,
  writable = [],
}: CliTurn) {
  if (!sandbox) return { settings: { enabled: false }, env: {} };
  const { allowedDomains = [] } = config.sandbox ?? {};
  const allowWrite = [...writablePaths(config, workspace, cwd), ...writable];
  const [temp, caches] = [privateDir(scratch, "tmp"), privateDir(scratch, "cache")];
  const ownSettings = readTextIfPresent(join(claudeHome(env), "settings.json"));
  const offline = allowedDomains.length === 0 && !/allowedDomains|domain:/.test(ownSettings ?? "");
  const variables = Object.entries(privateCaches(caches, { cwd, env, allowWrite, offline }));
  // It is read before each command, so MCP servers and hooks keep the user's own caches.
  const envFile = join(scratch, "env.sh");
  const exports = variables.map(([name, value]) => `export ${name}=${shellQuote(value)}`);
  writeFileSync(envFile, [env.CLAUDE_ENV_FILE && readTextIfPresent(env.CLAUDE_ENV_FILE), ...exports].join("\n"));
  const settings = {
    enabled: true,
    allowUnsandboxedCommands: false,
    autoAllowBashIfSandboxed: mode === "auto-accept",
    filesystem: { allowWrite: [temp, caches, ...allowWrite] },
    // The last two are for macOS. On Linux a command has its own loopback, and Unix sockets are all or none.
    network: { allowedDomains, allowLocalBinding: true, allowUnixSockets: [temp] },
  };
  return { settings, env: { CLAUDE_ENV_FILE: envFile, CLAUDE_CODE_TMPDIR: temp } };
}

export async function sandboxProblem(_path: string, env: Env): Promise<string | undefined> {
  return process.platform === "linux" ? ((await isolationProblem(env)) ?? nestingProblem(env)) : undefined;
}

const GUARDED =
  `.bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc
  .claude/agents .claude/commands .claude/hooks .claude/launch.json .claude/loop.md .claude/output-styles .claude/routines
  .claude/scheduled_tasks.json .claude/settings.json .claude/settings.local.json .claude/skills .claude/workflows`.split(
    /\s+/,
  );

/**
 * On Linux, the sandbox mounts a device over each settings file that a checkout lacks, and `git add -A` fails
 * on those. This hides them from git, and returns the way to undo it.
 */
export function hidePlaceholders(cwd: string): (() => void) | undefined {
  if (process.platform !== "linux") return undefined;
  if (!isFolder(join(cwd, ".git"))) return undefined;
  const file = join(cwd, ".git", "info", "exclude");
  const absent = GUARDED.filter((path) => !existsSync(join(cwd, path)));
  const block = `\n# Placeholders of Claude Code's sandbox\n${absent.map((path) => `/${path}\n`).join("")}`;
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, block);
  return () => {
    // Its sandbox's own scratch folder would be reported as an ignored file that the agent made.
    const folder = lstatSync(join(cwd, ".claude"), { throwIfNoEntry: false });
    if (folder?.isDirectory()) removeTree(join(cwd, ".claude", ".cc-writes"));
    if (existsSync(file)) writeFileSync(file, readFileSync(file, "utf8").replaceAll(block, ""));
  };
}
