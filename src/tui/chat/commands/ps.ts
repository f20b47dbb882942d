import { UsageError } from "../../../core/errors.ts";
import { label, plain, table, wrap } from "../layout.ts";
import type { SlashCommand } from "./command.ts";

const LOG_LINES = 40;

export const ps: SlashCommand = {
  name: "ps",
  argument: "[N|stop N]",
  summary: "List background commands, show one's log, or stop it",
  async run({ client, screen }, argument) {
    const [matched, stop, number] = /^(?:(stop\s+)?(\d+))?$/i.exec(argument) ?? [];
    if (matched === undefined) throw new UsageError("/ps takes a command's number, or stop and its number.");
    if (stop) await client.chat("background.stop", { id: Number(number) });

    const all = await client.chat("background.list", {});
    const shown = all.filter(({ id }) => !number || id === Number(number));
    if (shown.length === 0) return screen.say(`There is no background command${number ? ` ${number}` : ""}.`);
    const log = number && !stop ? shown.flatMap(({ log }) => log.trimEnd().split("\n").slice(-LOG_LINES)) : [];
    screen.show((width, style) => [
      ...table(
        shown.map(({ id, ending, command }) => [style.accent(String(id)), ending ?? "running", label(command)]),
        width,
      ),
      ...log.flatMap((line) => wrap("  ", plain(line), width, style.faint)),
    ]);
  },
};
