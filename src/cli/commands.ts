import type { Command } from "commander";

/** A command's file exports `define`, which gives it its arguments, options and action. */
export type Entry = { name: string; summary: string } & (
  | { load(): Promise<{ define(command: Command): void }> }
  | { subcommands: Entry[] }
);

export const commands: Entry[] = [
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
      { name: "init", summary: "write a commented starter doc", load: () => import("./experiment/init.ts") },
      {
        name: "install",
        summary: "give your agent a skill for writing experiments",
        load: () => import("./experiment/install.ts"),
      },
    ],
  },
  { name: "demo", summary: "watch Pawl speed up a small program, offline", load: () => import("./demo.ts") },
  { name: "status", summary: "list the runs of this repository", load: () => import("./status.ts") },
  { name: "attach", summary: "watch a run; leaving does not stop it", load: () => import("./attach.ts") },
  { name: "stop", summary: "end a run, which can be resumed later", load: () => import("./stop.ts") },
  { name: "doctor", summary: "say what is installed and how to get what is not", load: () => import("./doctor.ts") },
];
