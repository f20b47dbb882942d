#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { VERSION } from "../platform/version.ts";
import { commands, type Entry } from "./commands.ts";
import { printFailure } from "./print.ts";

/** Lists every command, but loads only those that the arguments name. */
async function register(parent: Command, entries: Entry[], words: string[]): Promise<void> {
  for (const entry of entries) {
    const command = parent.command(entry.name).description(entry.summary);
    if (!words.includes(entry.name)) continue;
    if ("load" in entry) (await entry.load()).define(command);
    else await register(command, entry.subcommands, words);
  }
}

// `pawl … | head` closes the pipe early, and a closed terminal fails every write. Neither may crash a run.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const program = new Command("pawl")
  .description("Runs coding agents unattended, and keeps only what it has measured to be better.")
  .version(VERSION)
  .enablePositionalOptions()
  .exitOverride();

try {
  await register(program, commands, process.argv.slice(2));
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else process.exitCode = printFailure(error);
}
