import { label, table } from "../layout.ts";
import type { SlashCommand } from "./command.ts";

export const tools: SlashCommand = {
  name: "tools",
  summary: "List the agent's tools",
  async run({ client, screen }) {
    const all = await client.chat("tools.list", {});
    if (all.length === 0) return screen.say("This provider's own program brings the tools.");
    const firstSentence = (text: string) => label(text).replace(/(?<=\.) .*/, "");
    screen.show((width, style) =>
      table(
        all.map(({ name, description }) => [style.accent(label(name, 40)), firstSentence(description)]),
        width,
      ),
    );
  },
};
