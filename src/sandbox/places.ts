import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Config } from "../platform/config.ts";
import { type Env, expandHome, isInside, linkTarget, pawlHome, userHome } from "../platform/paths.ts";
import { textOrEmpty } from "../platform/text-file.ts";
import type { Workspace } from "../platform/workspace.ts";

/** The folders that permission and sandbox rules refer to, as real paths. */
export interface Places {
  root: string;
  cwd: string;
  pawlHome: string;
  userHome: string;
  /** What may be read although it lies in Pawl's home. */
  readable: string[];
  /** Where other programs keep the user's keys and tokens. */
  logins: string[];
}

/** What one sandboxed command may touch. */
export interface Confinement {
  places: Places;
  /** Whether the command may write in the root. It may always write in `temp`. */
  writes: boolean;
  temp: string;
  /** More that it may write in, if it may write in the root. */
  allowWrite: string[];
}

/** Below the user's home. */
const LOGINS =
  `.ssh .gnupg .aws .netrc .git-credentials .config/gh .claude/.credentials.json .codex/auth.json .copilot/config.json
  .config/gcloud .azure .config/github-copilot .gemini/oauth_creds.json .local/share/opencode/auth.json
  .config/git/credentials .docker/config.json .kube/config .pypirc .pgpass .cargo/credentials .cargo/credentials.toml
  .gem/credentials .cache/huggingface/token .cache/huggingface/stored_tokens .terraform.d/credentials.tfrc.json
  .vault-token`.split(/\s+/);

/** The variables that move a login, each with the login's path from where it points. */
const MOVED_LOGINS = {
  CLAUDE_CONFIG_DIR: ".credentials.json",
  CODEX_HOME: "auth.json",
  XDG_CONFIG_HOME: "gh",
  GH_CONFIG_DIR: "hosts.yml",
  DOCKER_CONFIG: "config.json",
  KUBECONFIG: "",
  AWS_SHARED_CREDENTIALS_FILE: "",
  GOOGLE_APPLICATION_CREDENTIALS: "",
};

/** An agent that could change these could lift its own deny rules, or have a hook run anything outside the sandbox. */
export const AGENT_SETTINGS = [".claude/settings.json", ".claude/settings.local.json", ".claude/hooks"];

function loginsOf(home: string, env: Env): string[] {
  const moved = Object.entries(MOVED_LOGINS).flatMap(([name, file]) =>
    (env[name]?.split(":") ?? []).filter(isAbsolute).map((path) => join(path, file)),
  );
  // Without a token it only names a registry, which commands need.
  const npmrc = /_(auth|password)/.test(textOrEmpty(join(home, ".npmrc")));
  return [...new Set([...LOGINS, ...moved, ...(npmrc ? [".npmrc"] : [])].map((name) => followLinks(name, home)))];
}

/** The same limit as Linux has. */
const MAX_SYMLINKS = 40;

export function placesOf(root: string, cwd: string, env: Env, readable: string[]): Places {
  const [home, real] = [followLinks(userHome(env)), followLinks(root)];
  // A login file may be a link into a dotfiles repository. That repository stays accessible when it is the workspace.
  const isWork = (login: string) => isInside(login, real) || (isInside(real, login) && !isInside(real, home));
  return {
    root: real,
    cwd: followLinks(cwd),
    pawlHome: followLinks(pawlHome(env)),
    userHome: home,
    readable: readable.map((path) => followLinks(path)),
    logins: loginsOf(home, env).filter((login) => !isWork(login)),
  };
}

/** `sandbox.allowWrite`, as real paths. A relative one starts at the user's repository, also for a checkout at `root`. */
export function writablePaths(config: Config, workspace: Workspace, root: string): string[] {
  return (config.sandbox?.allowWrite ?? [])
    .map((path) =>
      resolve(
        workspace.root,
        path.replace(/^(~|\$HOME)(?=\/|$)/, () => userHome(workspace.env)),
      ),
    )
    .filter((path) => !isInside(root, path)) // It is writable anyway, and an agent could make it a link to anywhere.
    .map((path) => followLinks(path));
}

/** Where the kernel would end up. Unlike `realpath`, this follows a link whose target does not exist yet. */
export function followLinks(path: string, from: string = sep): string {
  const steps = path.split(sep);
  let here = isAbsolute(path) ? sep : from;
  let links = 0;
  for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
    here = join(here, step);
    const target = links < MAX_SYMLINKS ? linkTarget(here) : undefined;
    if (target === undefined) continue;
    links++;
    here = isAbsolute(target) ? sep : dirname(here);
    steps.unshift(...target.split(sep));
  }
  return here;
}

/** All that a path may mean: Node takes `link/..` away before it looks and the kernel after, and `~` may be expanded. */
export function meaningsOf(path: string, from: string, { userHome }: Places): string[] {
  const spellings = [resolve(from, path), path, expandHome(path, userHome)];
  return [...new Set([...new Set(spellings)].map((spelling) => followLinks(spelling, from)))];
}

/** Why writing at this real path is dangerous, if it is. */
export function writeDanger(path: string, places: Places): string | undefined {
  const { root, pawlHome } = places;
  if (!isInside(root, path)) return `${path} is outside the workspace`;
  if (isInside(root, pawlHome) && within(pawlHome, path)) return `${path} is in Pawl's home`;
  if (isLogin(path, places)) return `${path} holds the user's keys or tokens`;
  const steps = relative(root, path).toLowerCase().split(sep);
  const guarded = [".git", ".pawl"].find((name) => steps.includes(name) || within(followLinks(name, root), path));
  if (AGENT_SETTINGS.some((name) => within(followLinks(name, root), path)))
    return `${path} holds the agent's rules or hooks`;
  return guarded && `${path} is in ${guarded}, whose files decide what runs outside the sandbox`;
}

/** Why reading at this real path is dangerous, if it is. */
export function readDanger(path: string, places: Places): string | undefined {
  const { root, pawlHome, readable } = places;
  if (isLogin(path, places)) return `${path} holds the user's keys or tokens`;
  if (/^\/proc(\/(\d+|self|thread-self)(\/|$)|$)/.test(path)) return `${path} shows environments, with their keys`;
  const open = [root, ...readable].some((folder) => isInside(folder, path) && !isInside(folder, pawlHome));
  return within(pawlHome, path) && !open ? `${path} is in Pawl's home, which holds keys and hidden scores` : undefined;
}

/** Whether a search from this real path would walk into Pawl's home or a login. */
export function holdsSecrets(path: string, { pawlHome, logins }: Places): boolean {
  return [pawlHome, ...logins].some((secret) => within(path, secret));
}

function isLogin(path: string, { logins }: Places): boolean {
  return logins.some((login) => within(login, path));
}

/** Many file systems ignore letter case. */
function within(folder: string, path: string): boolean {
  return isInside(folder.toLowerCase(), path.toLowerCase());
}
