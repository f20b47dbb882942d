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
];
