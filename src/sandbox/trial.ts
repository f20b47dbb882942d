// Finds out whether bubblewrap works here, and if not, what the user can do about it.

import { existsSync } from "node:fs";
import { oneLine } from "../core/text.ts";
import { collect } from "../platform/output.ts";
import { type Env, which } from "../platform/paths.ts";
import { startProcess } from "../platform/process.ts";
import { textOrEmpty } from "../platform/text-file.ts";

const ISOLATED = ["--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];

/** Why bubblewrap cannot run with these arguments, and the cure. Undefined if it can. */
export async function bubblewrapProblem(env: Env, args = [...ISOLATED, "/bin/sh", "-c", ":"]) {
  const bwrap = which("bwrap", env);
  if (!bwrap) return "bubblewrap is not installed. Install it: apt install bubblewrap socat (or dnf, pacman).";
  const { code, output } = await collect(startProcess(bwrap, args, { cwd: "/", env: {}, timeoutMs: 20_000 }));
  return code === 0 ? undefined : diagnoseBubblewrap(output);
}

/** The same for an agent's sandbox, which also has a network of its own. */
export async function isolationProblem(env: Env): Promise<string | undefined> {
  if (which("bwrap", env) && !which("socat", env)) return "socat is not installed. Install it: apt install socat.";
  return bubblewrapProblem(env);
}

/** The same for a sandbox that makes a second user namespace inside the first, as Claude Code's does. */
export async function nestingProblem(env: Env): Promise<string | undefined> {
  const unshare = which("unshare", env);
  return unshare && bubblewrapProblem(env, [...ISOLATED, unshare, "--user", "--setgroups=deny", "/bin/sh", "-c", ":"]);
}

/** The cause and the cure, from what a failed bubblewrap printed and the settings of the system at `root`. */
export function diagnoseBubblewrap(output: string, root = ""): string {
  return `bubblewrap cannot work here (${oneLine(output)}). ${cureAt(root)}`;
}

const PROFILE = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }";
const LOAD_PROFILE = `echo '${PROFILE}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`;
const STOCK_PROFILE = "/etc/apparmor.d/bwrap-userns-restrict";

function cureAt(root: string): string {
  const has = (path: string) => existsSync(root + path);
  const isSet = (name: string, value: string) =>
    textOrEmpty(`${root}/proc/sys/${name.replace(".", "/")}`).trim() === value;
  // A container shows its host's kernel settings, and cannot change them.
  if (has("/.dockerenv") || has("/run/.containerenv")) {
    return "This container forbids it. Start it with: --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined";
  }
  for (const [name, value] of Object.entries({
    "kernel.unprivileged_userns_clone": 1,
    "user.max_user_namespaces": 15000,
  })) {
    if (isSet(name, "0")) return `User namespaces are turned off. Turn them on: sudo sysctl -w ${name}=${value}`;
  }
  if (has(STOCK_PROFILE) && !has("/etc/apparmor.d/disable/bwrap-userns-restrict")) {
    const unload = `sudo ln -s ${STOCK_PROFILE} /etc/apparmor.d/disable/ && sudo apparmor_parser -R ${STOCK_PROFILE}`;
    return `AppArmor's profile for it forbids a namespace inside a namespace. To allow that to all who use bubblewrap: ${unload} && ${LOAD_PROFILE}`;
  }
  if (isSet("kernel.apparmor_restrict_unprivileged_userns", "1")) {
    return `AppArmor restricts user namespaces, as it does on Ubuntu from 24.04. To allow them to all who use bubblewrap: ${LOAD_PROFILE}`;
  }
  return "Allow unprivileged user namespaces on this machine or container.";
}
