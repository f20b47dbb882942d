import { existsSync } from "node:fs";
import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import type { Mode } from "../../core/permission.ts";
import type { Config } from "../../platform/config.ts";
import { type Env, isFolder, isInside } from "../../platform/paths.ts";
import { placesOf } from "../../sandbox/places.ts";
import type { Billing, Readiness, Turn } from "../agent.ts";
import { permissionRules } from "../claude-settings.ts";
import { type CliTurn, cliAgent, probe } from "../cli-agent.ts";
import { perToken, unknownBilling } from "../usage.ts";
import { LOG_IN } from "./events.ts";
import { hidePlaceholders, sandboxProblem, sandboxSettings } from "./sandbox.ts";
import { ClaudeStream } from "./stream.ts";

export function claudeCode(model: string | undefined) {
  const headless = [
    ...["-p", "--output-format", "stream-json", "--verbose"],
    ...(model ? ["--model", modelId(model)] : []),
  ];
  return cliAgent({
    program: "claude",
    install: "npm install -g @anthropic-ai/claude-code",
    check,
    sandboxProblem,
    refusesCommands: ({ mode = "auto-accept" }) => mode !== "auto-accept",
    prepare: (turn) => (turn.sandbox && !turn.mode ? hidePlaceholders(turn.cwd) : undefined),
    async start(_path, turn) {
      const { maxCostUsd: budget, config } = turn;
      const { settings, env } = sandboxSettings(turn);
      const thinking = reasoning(config);
      const args = [
        ...headless,
        ...session(turn),
        ...(budget === undefined
          ? []
          : ["--max-budget-usd", Math.max(budget + (turn.earlier?.costUsd ?? 0), 0.0001).toFixed(4)]),
        ...thinking.args,
        ...permissions(turn),
        ...["--settings", JSON.stringify({ sandbox: settings, permissions: { deny: denyRules(turn) } })],
      ];
      return { args, env: { ...env, ...thinking.env } };
    },
    async toolless(_path, system, { config }) {
      const { args, env } = reasoning(config);
      return {
        // `--bare` would also drop hooks and CLAUDE.md, but it ignores a subscription's login.
        args: [
          ...headless,
          ...session({}),
          ...args,
          "--safe-mode",
          "--strict-mcp-config",
          "--tools",
          "",
          "--system-prompt",
          system,
        ],
        // Writing to the cache costs extra, and no later request would read it.
        env: { ...env, DISABLE_PROMPT_CACHING: "1" },
      };
    },
    reader: (turn) => new ClaudeStream(turn.env, turn.config.extraUsage, turn.earlier ?? turn.conversation),
  });
}

/** Claude Code stores a session only if a later turn may continue it. */
function session({ earlier, conversation }: Pick<CliTurn, "earlier" | "conversation">): string[] {
  if (earlier) return ["--resume", earlier.id];
  return conversation && !conversation.followUp ? ["--session-id", conversation.id] : ["--no-session-persistence"];
}

function reasoning({ reasoning: level }: Config): { args: string[]; env?: Env } {
  if (level === "off") return { args: ["--effort", "low"], env: { MAX_THINKING_TOKENS: "0" } };
  return { args: level ? ["--effort", level] : [] };
}

/** `anthropic/claude-opus-4.7` is `claude-opus-4-7` to Anthropic. Any other provider's id is a gateway's to read. */
function modelId(model: string): string {
  const id = model.replace(/^anthropic\//i, "");
  return id.startsWith("claude-") ? id.replace(/(?<=\d)\.(?=\d)/g, "-") : id;
}

/**
 * Root may not bypass permissions, so they are granted one by one. Reading is allowed everywhere, as it is to
 * the shell: `--add-dir` would make the turn's readable folders writable too.
 */
function permissions({ mode }: Turn): string[] {
  // In the user's own folder, a repository's settings must not grant what the mode does not.
  const sources = mode ? ["--setting-sources", "user"] : [];
  return [...GRANTS[mode ?? "auto-accept"], ...sources];
}

/**
 * Keeps its tools and its sandbox from the user's logins. In a chat it adds the repository's rules, whose settings are
 * not loaded there. Nobody can be asked, so those that ask deny too.
 */
function denyRules({ workspace, mode, sandbox, cwd, env }: CliTurn): string[] {
  const logins = sandbox ? placesOf(cwd, cwd, env, []).logins.filter((path) => existsSync(path)) : [];
  const rules = mode ? permissionRules(workspace).filter(({ file }) => isInside(workspace.root, file)) : [];
  return [
    ...logins.map((path) => `Read(/${path}${isFolder(path) ? "/**" : ""})`),
    // A leading slash means the project's top only in the project's own file.
    ...rules.map(({ text }) =>
      text.replace(/^(Read|Edit|Write)\(\/(?!\/)/, (_, tool) => `${tool}(/${workspace.root}/`),
    ),
  ];
}

const GRANTS: Record<Mode, string[]> = {
  plan: ["--permission-mode", "dontAsk", "--tools", "Read,Glob,Grep"],
  normal: ["--permission-mode", "dontAsk"],
  // Its own `acceptEdits` would also let `rm` and `mv` through.
  "accept-edits": [
    "--permission-mode",
    "dontAsk",
    "--allowedTools",
    "Edit(./**)",
    "--disallowedTools",
    "Edit(.pawl/**)",
  ],
  "auto-accept": ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read"],
};

const Status = z.object({
  loggedIn: z.boolean(),
  authMethod: z.string().optional(),
  apiProvider: z.string().optional(),
  apiKeySource: z.string().nullish(),
});

async function check(path: string, env: Env): Promise<Readiness> {
  const answer = await probe(path, ["auth", "status"], env);
  const status = parseJson(Status, /^\{.*\}$/ms.exec(answer?.output ?? "")?.[0] ?? "");
  if (status?.loggedIn === false) return { ready: false, problem: `claude is not logged in. ${LOG_IN}` };
  return { ready: true, billing: billing(status, env) };
}

function billing(status: z.infer<typeof Status> | undefined, env: Env): Billing {
  const cloud = status?.apiProvider === "firstParty" ? undefined : status?.apiProvider;
  const key = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"].find((name) => env[name]);
  const source = cloud ?? key ?? status?.apiKeySource;
  if (source) return perToken(source);
  if (status?.authMethod === "claude.ai" || env.CLAUDE_CODE_OAUTH_TOKEN) {
    return { kind: "subscription", description: "by your Claude subscription" };
  }
  return unknownBilling("claude");
}
