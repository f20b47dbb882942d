import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Env, isFolder, isInside, isInsideAny, packageFile, statOf } from "../platform/paths.ts";
import { AGENT_SETTINGS, type Confinement, followLinks, type Places } from "./places.ts";

export interface Bubblewrap {
  bwrap: string;
  /** The file that holds the seccomp filter. */
  filter: string;
  env: Env;
  /** Without it, there is no network. */
  bridge?: { socat: string; socket: string };
}

/** In the sandbox's own network, where no other port is taken. */
export const PROXY_PORT = 3128;

// Mounting over a guarded folder that does not exist makes an empty one. This shell takes it away again, since it
// outlives a killed Pawl. A new `commondir` goes too: it would send git to another config and other hooks.
const SUPERVISE = `filter=$1 pawl=$2 hooks=$3 commondir=$4; shift 4
trap : TERM INT HUP PIPE
"$@" 9<"$filter"; code=$?
[ -z "$pawl$hooks" ] || command -p rmdir \${pawl:+"$pawl"} \${hooks:+"$hooks"} 2>/dev/null
[ ! -e "$commondir" ] && [ ! -h "$commondir" ] || command -p rm -rf "$commondir"
exit $code`;

// The socket's name is relative because socat reads commas and colons in a path as syntax.
const BRIDGE = `(cd "\${2%/*}" && exec "$1" TCP-LISTEN:${PROXY_PORT},bind=127.0.0.1,fork "UNIX-CONNECT:\${2##*/}") >/dev/null 2>&1 &
until { read -r heading && read -r listener; } </proc/net/tcp; do kill -0 $! || exit 125; done
shift 2; "$@"; code=$?; kill $!; wait; exit $code`;

/**
 * The command line that runs `command` confined. sandbox-runtime cannot do this job on Linux: it allows all Unix sockets
 * or none, and its program adds about 350 ms to each command.
 */
export function bubblewrapped(command: string[], confinement: Confinement, tools: Bubblewrap): string[] {
  const { bwrap, filter, bridge } = tools;
  const { places, writes } = confinement;
  const confined = [
    ...[bwrap, "--die-with-parent", "--unshare-all", ...(bridge ? ["--share-net"] : [])],
    ...["--cap-drop", "ALL", "--seccomp", "9", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...mounts(confinement, tools.env, command),
    ...["--", ...command],
  ];
  // The filter would stop socat too, so it runs one level further out, in the same network.
  const network = bridge
    ? [
        ...[bwrap, "--die-with-parent", "--unshare-net", "--dev-bind", "/", "/"],
        ...["--", "/bin/sh", "-c", BRIDGE, "sh", bridge.socat, bridge.socket],
      ]
    : [];
  const ifAbsent = (name: string) => {
    const path = followLinks(name, places.root);
    const possible = writes && isInside(places.root, path) && (name === ".pawl" || hasGitFolder(places));
    return possible && !existsSync(path) ? path : "";
  };
  const leftovers = [".pawl", ".git/hooks", ".git/commondir"].map(ifAbsent);
  return ["/bin/sh", "-c", SUPERVISE, "sh", filter, ...leftovers, ...network, ...confined];
}

function mounts({ places, writes, temp, allowWrite }: Confinement, env: Env, command: string[]): string[] {
  const inVariables = Object.values(env)
    .flatMap((value) => value?.split(":") ?? [])
    .filter((path) => path.startsWith("/tmp/") && existsSync(path) && !statOf(path)?.isSocket());
  const { root, pawlHome, readable, logins } = places;
  const inRoot = (...names: string[]) =>
    names.map((name) => followLinks(name, root)).filter((path) => writes && isInside(root, path));
  const git = hasGitFolder(places);
  const folders = inRoot(".pawl", ...(git ? [".git/hooks"] : []));
  const files = git ? inRoot(".git/config", ".git/config.worktree", ".git/modules", ".git/worktrees") : inRoot(".git");
  files.push(...inRoot(...AGENT_SETTINGS));
  const hidden = [pawlHome, ...logins].filter((path) => existsSync(path));
  const empty = [...folders.filter((path) => !existsSync(path)), ...hidden.filter(isFolder)];
  const writable = writes ? allowWrite.filter((path) => !isInsideAny(hidden, path)) : [];
  // Pawl itself may be installed in /tmp, and an agent's tools run it.
  const shown = shownAgain([root, places.userHome, pawlHome, packageFile(), ...readable, ...inVariables], command);
  const visible = (path: string) =>
    !hidden.some((folder) => isInside(folder, path) && !isInside(root, path)) &&
    (!isInsideAny(SOCKET_FOLDERS, path) || isInsideAny([root, ...shown, ...writable], path));
  const layers = [
    ...SOCKET_FOLDERS.filter(isFolder).map((path) => ["--tmpfs", path]),
    ...shown.map((path) => ["--ro-bind-try", path, path]),
    ...writable.map((path) => ["--bind-try", path, path]),
    ...[...readable, ...folders, ...files].filter((path) => existsSync(path)).map((path) => ["--ro-bind", path, path]),
    [writes ? "--bind" : "--ro-bind", root, root],
    // As a mount point, `.git` cannot be moved aside and replaced.
    ...[temp, ...(git ? inRoot(".git") : [])].map((path) => ["--bind", path, path]),
    ...empty.map((path) => ["--tmpfs", path]),
    ...[...hidden.filter((path) => !isFolder(path)), ...hostSockets(env).filter(visible)].map((path) => [
      "--dev-bind",
      "/dev/null",
      path,
    ]),
  ];
  // A folder is mounted before whatever lies inside it.
  layers.sort((a, b) => (a.at(-1) ?? "").length - (b.at(-1) ?? "").length);
  return [...layers.flat(), ...empty.flatMap((path) => ["--remount-ro", path])];
}

/** Where services keep their sockets. A command gets empty ones, so it misses those that start after it, too. */
const SOCKET_FOLDERS = ["/run", "/tmp"];
/** NixOS keeps its programs there. */
const NEEDED_IN_RUN = ["/run/current-system", "/run/opengl-driver"];

/** The entries of /tmp that hold one of the session's folders, or that the command names. */
function shownAgain(folders: string[], command: string[]): string[] {
  const named = [...folders, ...command].flatMap((text) => text.match(/(?<![\w.-])\/tmp\/[^\s/'"`;|&<>()]+/g) ?? []);
  const holding = folders.flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []);
  // A link in /tmp could lead to what is hidden.
  const entries = [...new Set([...holding, ...named])].filter((path) => followLinks(path) === path);
  return [...NEEDED_IN_RUN, ...entries].filter((path) => existsSync(path));
}

/**
 * The Unix sockets of programs outside the sandbox. A read-only mount does not stop a connection, so each is covered.
 * The kernel lists only those of this network namespace: one that a container was given is known as a mount.
 */
function hostSockets(env: Env): string[] {
  const bound = readFileSync("/proc/net/unix", "utf8").match(/(?<= \d+ )\/.*/g) ?? [];
  const mounted = readFileSync("/proc/self/mountinfo", "utf8").match(/(?<=^\d+ \d+ \S+ \/\S+ )\S+/gm) ?? [];
  const named = [env.SSH_AUTH_SOCK, env.DOCKER_HOST, env.CONTAINER_HOST].map((value) => value?.replace("unix://", ""));
  const paths = [...new Set([...bound, ...mounted, ...named])].flatMap((path) =>
    path && statOf(path)?.isSocket() ? path : [],
  );
  return [...new Set(paths.map((path) => followLinks(path)))];
}

function hasGitFolder({ root }: Places): boolean {
  return isFolder(join(root, ".git"));
}
