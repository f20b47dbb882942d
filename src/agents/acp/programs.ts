import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Reasoning } from "../../core/reasoning.ts";
import type { Env } from "../../platform/paths.ts";
import type { Workspace } from "../../platform/workspace.ts";
import type { Billing, Turn } from "../agent.ts";
import { perToken, unknownBilling } from "../usage.ts";

/** What is particular to one program that speaks the Agent Client Protocol. */
export interface AcpProgram {
  program: string;
  install: string;
  /** The cure for a missing or bad login. */
  logIn: string;
  /** Its own name for `provider/model`. */
  modelId(spec: string): string;
  /** Without it, the model is set in the session. */
  modelFlag?: string;
  /** Given a model that it lacks, it takes another. */
  replacesModel?: boolean;
  args(turn: Turn): string[];
  env?(turn: Pick<Turn, "mode">): Env;
  billing(env: Env): Billing;
  /** For a program with prices of its own: the warning if it has none for the model. */
  checkPrice?(path: string, model: string, env: Env, workspace: Workspace | undefined): Promise<string | undefined>;
  /** The level to set where the config has none. */
  defaultReasoning?: Reasoning;
  /** The zone of the times in its messages, if that is not the user's. */
  timeZone?: string;
  /** The warning for a turn of which its monitor heard nothing. */
  unmonitored?: string;
  /** Called before a turn, and may return what to do after it. */
  prepare?(turn: Turn): (() => void) | undefined;
  /** Its notices and errors come as the model's text, after `Info: ` and the like. */
  noticesInText?: boolean;
  /** Its token counts cover the last request alone, so they cannot be priced. */
  partialUsage?: boolean;
}

function billingByKey(env: Env, ...variables: string[]): Billing | undefined {
  const variable = variables.find((name) => env[name]);
  return variable ? perToken(variable) : undefined;
}

const gemini: AcpProgram = {
  program: "gemini",
  install: "npm install -g @google/gemini-cli",
  logIn: "Set GEMINI_API_KEY to a valid key. Signing in with Google now needs an organisation's Code Assist licence.",
  modelId: (spec) => spec.replace(/^(google|gemini)\//i, ""),
  modelFlag: "--model",
  args: ({ mode, readable }) => [
    ...["--acp", "--approval-mode", "default"],
    // Only then does it report a command as its model sees it, with the exit code.
    "--debug",
    // A run's checkout is trusted. The user's own folder keeps the user's trust setting.
    ...(mode ? [] : ["--skip-trust"]),
    ...readable.flatMap((folder) => ["--include-directories", folder]),
  ],
  billing: (env) => billingByKey(env, "GEMINI_API_KEY", "GOOGLE_API_KEY") ?? unknownBilling("gemini"),
};

const opencode: AcpProgram = {
  program: "opencode",
  install: "npm install -g opencode-ai",
  logIn: "Run `opencode auth login`.",
  modelId: (spec) => spec,
  args: () => ["acp"],
  env: ({ mode }) => ({
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    // By default it asks about nothing in its folder, and a repository's settings could grant anything.
    ...(mode && {
      OPENCODE_PERMISSION: JSON.stringify({ edit: "ask", bash: "ask", webfetch: "ask" }),
      OPENCODE_DISABLE_PROJECT_CONFIG: "1",
    }),
  }),
  billing: () => unknownBilling("opencode"),
  checkPrice: async (...args) => (await import("./opencode-prices.ts")).checkPrice(...args),
  // Over ACP it starts at a model's lowest effort, which for GPT models is none.
  defaultReasoning: "medium",
  prepare({ mode, cwd, workspace }) {
    const projectId = join(workspace?.root ?? cwd, ".git", "opencode");
    return mode && !existsSync(projectId) ? () => void (existsSync(projectId) && rmSync(projectId)) : undefined;
  },
  partialUsage: true,
};

const copilot: AcpProgram = {
  program: "copilot",
  install: "npm install -g @github/copilot",
  logIn:
    "Run `copilot login`. A token in COPILOT_GITHUB_TOKEN, GH_TOKEN or GITHUB_TOKEN is used in place of that login.",
  modelId: (spec) => spec.replace(/^(copilot|github-copilot|openai|anthropic|google)\//i, ""),
  modelFlag: "--model",
  replacesModel: true,
  args: () => ["--acp", "--no-auto-update", "--no-ask-user"],
  env: () => ({ COPILOT_ALLOW_ALL: undefined }),
  billing: (env) =>
    billingByKey(env, "COPILOT_PROVIDER_BASE_URL") ?? {
      kind: "subscription",
      description: "by your Copilot subscription",
      warning:
        "If your Copilot seat is an organisation's, GitHub may not report when paid usage begins, and --max-cost then " +
        "cannot hold. A budget at GitHub does.",
    },
  timeZone: "UTC",
  unmonitored: "This copilot does not report its credits, so --max-cost cannot count paid usage.",
  noticesInText: true,
};

export const ACP_PROGRAMS = { gemini, opencode, copilot };
