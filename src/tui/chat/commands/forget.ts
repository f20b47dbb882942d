import type { SlashCommand } from "./command.ts";

export const forget: SlashCommand = {
  name: "forget",
  argument: "<id>",
  summary: "Take a lesson or a remembered wish out of use",
  async run({ client, screen }, id) {
    if (!id) return screen.say("Give a lesson's id: /forget ID. /memory lists them.");
    const lesson = await client.chat("memory.forget", { id });
    screen.say(`Forgot "${lesson.text}" To bring it back: pawl memory restore ${lesson.id}`);
  },
};
