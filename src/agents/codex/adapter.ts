import { join } from "node:path";
import { configuredPrices, missingPrice } from "../../models/prices.ts";
import type { Env } from "../../platform/paths.ts";
import type { Billing, Turn } from "../agent.ts";
import { type CliTurn, cliAgent, probe } from "../cli-agent.ts";
import { perToken, unknownBilling } from "../usage.ts";
import { withoutTools } from "./no-tools.ts";
import { hasNetworkProxy, sandboxArgs, sandboxProblem } from "./sandbox.ts";
import { configValue } from "./session-log.ts";
import { CodexStream, LOG_IN } from "./stream.ts";

export function codex(spec: string | undefined) {
  const model = spec?.replace(/^openai\//i, "");
  const headless = [
    ...["exec", "--json", "--skip-git-repo-check"],
    // Without these, it waits for ever for a server that is down, and for analytics when it is offline.
    ...["-c", "features.unbounded_connection_retries=false", "-c", "analytics.enabled=false"],
    ...(model ? ["--model", model] : []),
  ];
  let proxyWorks: Promise<boolean> | undefined;
  return cliAgent({
    program: "codex",
    install: "npm install -g @openai/codex",
    async check(path, env, workspace) {
      const billing = await billingOf(path, env);
      if (!billing) return { ready: false, problem: `codex is not logged in. ${LOG_IN}` };
      const named = model ?? configValue(env, "model");
      if (billing.kind === "subscription" || !named) return { ready: true, billing };
      const warning = await missingPrice(named, { prices: configuredPrices(workspace, named) });
      return { ready: true, billing: { ...billing, warning } };
    },
    sandboxProblem,
    async start(path, turn) {
      const confined = turn.sandbox && (turn.mode ?? "auto-accept") === "auto-accept";
      if (confined) proxyWorks ??= hasNetworkProxy(path, turn.env);
      const sandbox = confined ? sandboxArgs(turn, (await proxyWorks) ?? false) : [];
      // A login shell's profile may set PATH anew, and a run's leads to the checkout's own programs and to Pawl's tools.
      const shell = turn.mode ? [] : ["-c", "allow_login_shell=false"];
      return {
        args: [
          ...headless,
          ...reasoning(turn),
          ...permissions(turn),
          ...sandbox,
          ...shell,
          ...(turn.earlier ? ["resume", turn.earlier.id] : []),
          "-",
        ],
      };
    },
    caveat: ({ mode }) => (mode === "accept-edits" ? NO_SHELL : undefined),
    toolless: async (path, system, turn) => ({
      args: [...headless, ...reasoning(turn), ...(await withoutTools(path, system, turn)), "-"],
    }),
    reader: (turn) => new CodexStream(model, turn),
  });
}

/** Not every model can stop reasoning, and Codex does not say which can. */
function reasoning({ config: { reasoning: level } }: CliTurn): string[] {
  return level ? ["-c", `model_reasoning_effort=${level === "off" ? "low" : level}`] : [];
}

/** The sandbox lets it read everywhere, and keeps `.git` read-only unless that is named. */
function permissions({ mode, sandbox, cwd }: Turn): string[] {
  const flags = ["-c", "approval_policy=never", "--sandbox"];
  if (mode === "plan" || mode === "normal") return [...flags, "read-only"];
  // One sandbox holds for edits and commands alike, so edits alone means no shell.
  if (mode === "accept-edits") return [...flags, "workspace-write", "-c", "features.shell_tool=false"];
  if (!sandbox) return [...flags, "danger-full-access"];
  return [...flags, "workspace-write", ...(mode ? [] : ["--add-dir", join(cwd, ".git")])];
}

const NO_SHELL =
  "In accept-edits mode codex has no shell, which is also how it reads files. auto-accept gives it a sandboxed one.";

/** Undefined if it is not logged in. */
async function billingOf(path: string, env: Env): Promise<Billing | undefined> {
  // A provider of the user's own needs no login, yet `codex login status` asks for one.
  const provider = configValue(env, "model_provider") ?? "openai";
  if (provider !== "openai")
    return { kind: "unknown", description: `by the provider "${provider}" of its config.toml, counted at list prices` };
  if (env.CODEX_API_KEY) return perToken("CODEX_API_KEY");
  const status = (await probe(path, ["login", "status"], env))?.output ?? "";
  if (/logged in using chatgpt/i.test(status))
    return { kind: "subscription", description: "by your ChatGPT subscription" };
  if (/logged in using an api key/i.test(status)) return perToken("its stored API key");
  return /^not logged in/im.test(status) ? undefined : unknownBilling("codex");
}
