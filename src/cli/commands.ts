import type { Command } from "commander";

/** A command's file exports `define`, which gives it its arguments, options and action. */
export type Entry = { name: string; summary: string } & (
  | { load(): Promise<{ define(command: Command): void }> }
  | { subcommands: Entry[] }
);

export const commands: Entry[] = [
  { name: "optimize", summary: "make a command faster, with no doc to write", load: () => import("./optimize.ts") },
  {
    name: "experiment",
    summary: "improve a number, keeping only measured gains",
    subcommands: [
      { name: "run", summary: "run an experiment, or resume it", load: () => import("./experiment/run.ts") },
      {
        name: "validate",
        summary: "check a doc, its scripts, the repository and the agents",
        load: () => import("./experiment/validate.ts"),
      },
      {
        name: "journal",
        summary: "list the attempts and their verdicts",
        load: () => import("./experiment/journal.ts"),
      },
      { name: "drop", summary: "take one keep off the branch", load: () => import("./experiment/drop.ts") },
      { name: "take", summary: "overrule a discard or a veto", load: () => import("./experiment/take.ts") },
      {
        name: "finish",
        summary: "make a run's branch into a pull request",
        load: () => import("./experiment/finish.ts"),
      },
      { name: "init", summary: "write a commented starter doc", load: () => import("./experiment/init.ts") },
      {
        name: "install",
        summary: "give your agent a skill for writing experiments",
        load: () => import("./experiment/install.ts"),
      },
    ],
  },
  {
    name: "learn",
    summary: "find what you had to tell Claude Code or Codex twice",
    load: () => import("./learn.ts"),
  },
  {
    name: "memory",
    summary: "see and edit what Pawl has learned here",
    subcommands: [
      { name: "list", summary: "list the lessons", load: () => import("./memory/list.ts") },
      { name: "search", summary: "find the lessons that match a text", load: () => import("./memory/search.ts") },
      { name: "show", summary: "show a lesson, its source and its history", load: () => import("./memory/show.ts") },
      { name: "stats", summary: "show how learning has gone, day by day", load: () => import("./memory/stats.ts") },
      { name: "add", summary: "write a lesson of your own", load: () => import("./memory/add.ts") },
      { name: "share", summary: "propose your wishes as lines of AGENTS.md", load: () => import("./memory/share.ts") },
      { name: "local", summary: "add an instruction that stays out of git", load: () => import("./memory/local.ts") },
      { name: "forget", summary: "take a lesson out of use", load: () => import("./memory/forget.ts") },
      {
        name: "restore",
        summary: "put an archived lesson or a draft to use",
        load: () => import("./memory/restore.ts"),
      },
      { name: "edit", summary: "give a lesson your own wording", load: () => import("./memory/edit.ts") },
      { name: "pin", summary: "keep a lesson in use, whatever the task", load: () => import("./memory/pin.ts") },
      { name: "unpin", summary: "treat a pinned lesson like any other", load: () => import("./memory/unpin.ts") },
      {
        name: "consolidate",
        summary: "merge repeats, and archive what is unused",
        load: () => import("./memory/consolidate.ts"),
      },
      {
        name: "embeddings",
        summary: "match lessons by meaning, with a small local model",
        load: () => import("./memory/embeddings.ts"),
      },
      { name: "verify", summary: "check every lesson's signature", load: () => import("./memory/verify.ts") },
      { name: "import", summary: "read an ACE skillbook or JSONL", load: () => import("./memory/import.ts") },
      {
        name: "export",
        summary: "print the lessons as JSONL, a skillbook or a SKILL.md",
        load: () => import("./memory/export.ts"),
      },
    ],
  },
  {
    name: "models",
    summary: "see which models Pawl can call",
    subcommands: [
      { name: "list", summary: "list the providers, their models and keys", load: () => import("./models/list.ts") },
      {
        name: "auth",
        summary: "log in to a subscription",
        subcommands: [
          { name: "login", summary: "hand over to the provider's own login", load: () => import("./models/login.ts") },
        ],
      },
    ],
  },
  {
    name: "compare",
    summary: "measure whether your working tree is faster than a revision",
    load: () => import("./compare.ts"),
  },
  { name: "demo", summary: "watch Pawl speed up a small program, offline", load: () => import("./demo.ts") },
  {
    name: "loop",
    summary: "drive a long task to its end, learning from each iteration",
    subcommands: [
      { name: "run", summary: "run the task in prompt.md, or resume it", load: () => import("./loop/run.ts") },
      { name: "journal", summary: "list the iterations and their verdicts", load: () => import("./loop/journal.ts") },
      { name: "plan", summary: "have an agent draft a plan for the task", load: () => import("./loop/plan.ts") },
      { name: "init", summary: "write a starter prompt", load: () => import("./loop/init.ts") },
      {
        name: "reset",
        summary: "archive the work and the lessons, and start afresh",
        load: () => import("./loop/reset.ts"),
      },
    ],
  },
  { name: "tui", summary: "chat with the built-in agent; the same as pawl [provider]", load: () => import("./tui.ts") },
  { name: "ask", summary: "give the built-in agent one task", load: () => import("./ask.ts") },
  {
    name: "daemon",
    summary: "manage the daemon that hosts chats",
    subcommands: [
      { name: "start", summary: "start it, unless it is running", load: () => import("./daemon/start.ts") },
      { name: "stop", summary: "save the chats and stop it", load: () => import("./daemon/stop.ts") },
      {
        name: "status",
        summary: "show its health, version, model and chats",
        load: () => import("./daemon/status.ts"),
      },
    ],
  },
  { name: "restart", summary: "restart the daemon", load: () => import("./restart.ts") },
  { name: "update", summary: "update Pawl from where it was installed", load: () => import("./update.ts") },
  { name: "status", summary: "list the runs of this repository", load: () => import("./status.ts") },
  { name: "attach", summary: "watch a run; leaving does not stop it", load: () => import("./attach.ts") },
  { name: "stop", summary: "end a run, which can be resumed later", load: () => import("./stop.ts") },
  {
    name: "report",
    summary: "write a run's report, as a page or for a pull request",
    load: () => import("./report.ts"),
  },
  { name: "gc", summary: "free the checkouts and transcripts of finished runs", load: () => import("./gc.ts") },
  { name: "worker", summary: "run agents and metrics for experiments on Temporal", load: () => import("./worker.ts") },
  { name: "mcp", summary: "serve the lessons to another agent, over stdio", load: () => import("./mcp.ts") },
  { name: "trust", summary: "let this repository set permissions and MCP servers", load: () => import("./trust.ts") },
  { name: "doctor", summary: "say what is installed and how to get what is not", load: () => import("./doctor.ts") },
];
