import { count } from "../../../core/text.ts";
import { label, table } from "../layout.ts";
import type { SlashCommand } from "./command.ts";

export const mcp: SlashCommand = {
  name: "mcp",
  summary: "List the MCP servers and their tools",
  async run({ client, screen }) {
    const servers = await client.chat("mcp.list", {});
    if (servers.length === 0) return screen.say("There is no MCP server. List them in .mcp.json, and run: pawl trust");
    screen.show((width, style) => {
      const rows = servers.map(({ name, problem, tools }) => {
        const names = tools.map((tool) => tool.replace(/^mcp__.*?__/, "")).join(", ");
        const state = problem
          ? style.bad(`not connected: ${label(problem, 500)}`)
          : `${count(tools.length, "tool")}: ${label(names, 2000)}`;
        return [style.accent(label(name, 30)), state];
      });
      return table(rows, width);
    });
  },
};
