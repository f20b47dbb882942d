import type { Command } from "./command.ts";

export const compact: Command = {
  name: "compact",
  summary: "Summarise the conversation to free the window",
  async run({ link }) {
    await link.chat("chat.compact", {});
  },
};
