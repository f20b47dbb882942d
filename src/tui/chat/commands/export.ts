import { writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { codeOf, UsageError } from "../../../core/errors.ts";
import { expandHome, userHome } from "../../../platform/paths.ts";
import type { SlashCommand } from "./command.ts";

export const exportChat: SlashCommand = {
  name: "export",
  argument: "[file]",
  summary: "Save the conversation as Markdown",
  async run({ client, screen }, wanted) {
    const { id, cwd } = await client.current();
    const markdown = await client.chat("chat.export", {});
    if (!markdown) throw new UsageError("There is nothing to export yet.");
    const name = expandHome(wanted.replace(/^(["'])(.*)\1$/, "$2"), userHome(client.settings.env));
    const path = resolve(cwd, name || `pawl-chat-${id}.md`);
    try {
      writeFileSync(path, markdown, { flag: "wx", mode: 0o600 });
    } catch (error) {
      if (codeOf(error) === "ENOENT") throw new UsageError(`There is no folder ${dirname(path)}. Make it first.`);
      if (codeOf(error) !== "EEXIST") throw error;
      throw new UsageError(`${path} exists already. Give /export another name.`);
    }
    screen.say(`Saved as ${path}. It holds the tools' output too, so read it before you share it.`);
  },
};
