import { clip, shellQuote } from "../../../core/text.ts";
import { readScript } from "../../../shell/script.ts";
import { pawlCommand, type SlashCommand } from "./command.ts";
import { actOnRun, inheritedFlags } from "./run-actions.ts";

const DISCUSSION_CHARACTERS = 4000;

/** The argument is the command to make faster or, if it starts with a quote or `--`, the arguments of `pawl optimize`. */
export const optimize: SlashCommand = {
  name: "optimize",
  argument: "[command|action]",
  summary: "Start a detached run that makes it faster; or show N, drop N, merge, stop",
  async run(context, argument) {
    const { client, runs } = context;
    const run = runs.optimize;
    if (await actOnRun(context, run, argument)) return;
    await run.requireStopped();

    const given = /^(--|["']|$)/.test(argument) ? argument : shellQuote(argument);
    // A run that goes on keeps the goal that it started with, and a command says by itself what is to be faster.
    const discussion = run.exists || namesCommand(given) ? "" : await client.chat("chat.export", { tools: false });
    const goal = discussion
      ? [`--goal=Make faster what this conversation is about.\n\n${clip(discussion, DISCUSSION_CHARACTERS, 0.2)}`]
      : [];
    const command = pawlCommand(
      "optimize",
      "--yes",
      "--detach",
      "--name",
      run.name,
      ...goal,
      ...(await inheritedFlags(client, given)),
    );
    run.start(`${command} ${given}`, (await client.current()).cwd, "/optimize stop ends it.");
  },
};

/** Whether one of the arguments is neither a flag nor a flag's value. */
function namesCommand(args: string): boolean {
  const words = readScript(`pawl ${args}`).calls[0]?.args.map(({ text }) => text) ?? [];
  return words.some((word, at) => !word.startsWith("-") && !/^--(?!no-)[^=]+$/.test(words[at - 1] ?? ""));
}
