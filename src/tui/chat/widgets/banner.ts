import { join, relative } from "node:path";
import { type Env, isInside, userHome } from "../../../platform/paths.ts";
import { VERSION } from "../../../platform/version.ts";
import { type Block, label, wrap } from "../layout.ts";

export function banner(cwd: string, env: Env): Block {
  const home = userHome(env);
  const place = label(isInside(home, cwd) ? join("~", relative(home, cwd)) : cwd);
  return (width, style) => [
    `${style.strong(style.accent("Pawl"))} ${style.faint(VERSION)}  ${place}`,
    ...wrap("", "/help lists the commands · @ names a file · Shift+Tab changes the mode", width, style.faint),
  ];
}
