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
    subcommands: [],
  },
  { name: "status", summary: "list the runs of this repository", load: () => import("./status.ts") },
  { name: "attach", summary: "watch a run; leaving does not stop it", load: () => import("./attach.ts") },
  { name: "stop", summary: "end a run, which can be resumed later", load: () => import("./stop.ts") },
  { name: "doctor", summary: "say what is installed and how to get what is not", load: () => import("./doctor.ts") },
];
