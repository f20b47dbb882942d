import type { Command } from "./command.ts";

export const exit: Command = {
  name: "exit",
  summary: "Leave; a turn that is under way goes on",
  run: ({ leave }) => leave(),
};
