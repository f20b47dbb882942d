import { formatDuration } from "../../../core/duration.ts";
import { count, formatCost } from "../../../core/text.ts";
import { label, table } from "../layout.ts";
import type { Command } from "./command.ts";

export const status: Command = {
  name: "status",
  summary: "Show the state of this chat and of the daemon",
  async run({ link, screen }) {
    const chat = await link.current();
    const { version, pid, startedAt, chats } = await link.call("health.status", {});
    const uptime = formatDuration(Date.now() - Date.parse(startedAt));
    const facts = Object.entries({
      Conversation: `${chat.id} (${chat.status}, ${count(chat.clients, "window")})`,
      Folder: chat.cwd,
      Model: `${chat.provider}/${chat.model}`,
      Mode: chat.mode,
      Context: `${chat.contextUsed}${chat.contextWindow ? ` of ${chat.contextWindow}` : ""} tokens`,
      Cost: formatCost(chat.costUsd),
      Daemon: `Pawl ${version}, pid ${pid}, up ${uptime}, ${count(chats.length, "open chat")}`,
    });
    screen.show((width, style) =>
      table(
        facts.map(([name, fact]) => [style.faint(name), label(fact, 500)]),
        width,
      ),
    );
  },
};
