import { type Env, VERSION } from "../../../platform/paths.ts";
import { type Block, label, withTilde, wrap } from "../layout.ts";

export function banner(cwd: string, env: Env): Block {
  const place = label(withTilde(cwd, env));
  return (width, style) => [
    `${style.strong(style.accent("Pawl"))} ${style.faint(VERSION)}  ${place}`,
    ...wrap("", "/help lists the commands · @ attaches · ! runs · Shift+Tab changes the mode", width, style.faint),
  ];
}
