import type { Link } from "../link.ts";
import type { Screen } from "../screen.ts";

export interface CommandContext {
  link: Link;
  screen: Screen;
  leave(): void;
}

export interface Command {
  name: string;
  /** How `/help` shows its argument. Without this it takes none. */
  argument?: string;
  summary: string;
  run(context: CommandContext, argument: string): Promise<void> | void;
}
