import { gitCommand, hasOption, operandsOf } from "./shell-words.ts";

const AS_ANOTHER_USER = /^(sudo|doas|su|pkexec|runuser)$/;
const DESTROYS_DATA = /^(mkfs(\..*)?|mke2fs|mkswap|shred|wipe|wipefs|blkdiscard|s?fdisk|parted)$/;
const STOPS_OTHERS = /^(shutdown|reboot|halt|poweroff|killall|pkill)$/;

/** Why this call is dangerous wherever it points, if it is. */
export function programDanger(program: string, args: string[]): string | undefined {
  if (AS_ANOTHER_USER.test(program)) return `${program} acts as another user`;
  if (DESTROYS_DATA.test(program)) return `${program} destroys data for good`;
  if (STOPS_OTHERS.test(program)) return `${program} stops processes that are not the agent's`;
  if (program === "rm" && hasOption(args, "rR", "recursive") && hasOption(args, "f", "force")) {
    return "rm -rf deletes whole trees, whatever is in them";
  }
  return program === "git" ? gitDanger(args) : undefined;
}

function gitDanger(all: string[]): string | undefined {
  const [command, ...args] = gitCommand(all);
  if (all.some((arg) => /^alias\..*=/i.test(arg))) return "a git alias hides what would run";
  const rewrites = hasOption(args, "fd", "force-with-lease", "delete", "mirror", "prune");
  if (command === "push" && (rewrites || args.some((arg) => /^[+:]/.test(arg)))) {
    return "it overwrites or deletes history on a remote";
  }
  if (command === "reset" && hasOption(args, "", "hard")) return "git reset --hard discards uncommitted work";
  if (command === "clean" && hasOption(args, "f", "force")) return "git clean deletes files that git cannot restore";
  return undefined;
}

/** The paths that a well-known program would change. Only the sandbox can hold the others. */
export function writtenBy(program: string, args: string[]): string[] {
  const operands = operandsOf(args);
  if (/^(rm|rmdir|unlink|mv|tee|touch|mkdir|truncate|chmod|chown|chgrp)$/.test(program)) return operands;
  if (/^(cp|ln|install|rsync)$/.test(program)) {
    return args.includes("-t") ? args.slice(args.indexOf("-t") + 1).slice(0, 1) : operands.slice(1).slice(-1);
  }
  if (program === "dd") return args.filter((arg) => arg.startsWith("of=")).map((arg) => arg.slice(3));
  if (program === "sed" && hasOption(args, "i", "in-place")) return operands.slice(1).slice(-1);
  return program === "find" && args.includes("-delete") ? operands.slice(0, 1) : [];
}
