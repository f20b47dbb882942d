import { label, wrap } from "../layout.ts";
import type { SlashCommand } from "./command.ts";

export const memory: SlashCommand = {
  name: "memory",
  argument: "[query]",
  summary: "Show or search what was learned here",
  async run({ client, screen }, query) {
    const lessons = await client.chat("memory.search", { query: query || undefined });
    const none = query ? `No lesson matches "${query}".` : "There are no lessons yet. To add one: pawl memory add TEXT";
    if (lessons.length === 0) return screen.say(none);
    screen.show((width, style) =>
      lessons.flatMap(({ id, category, state, text }) => [
        `  ${style.accent(label(id))} ${style.faint(label(`${category} · ${state}`))}`,
        ...wrap("    ", label(text, 500), width),
      ]),
    );
  },
};
