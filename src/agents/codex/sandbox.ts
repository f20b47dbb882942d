import { type Env, privateDir } from "../../platform/paths.ts";
import { privateCaches } from "../../sandbox/caches.ts";
import { writablePaths } from "../../sandbox/places.ts";
import { diagnoseBubblewrap } from "../../sandbox/trial.ts";
import { type CliTurn, probe } from "../cli-agent.ts";
import { codexConfig } from "./session-log.ts";

const PROXY = "features.network_proxy";

/** Where the sandbox cannot start, every command fails without a trace in the event stream. */
export async function sandboxProblem(path: string, env: Env): Promise<string | undefined> {
  if (process.platform !== "linux") return undefined;
  const trial = await probe(path, ["sandbox", "--", "/bin/true"], env);
  const cause = trial?.code ? /^bwrap: .*(namespace|permi).*/im.exec(trial.output)?.[0] : undefined;
  return cause && diagnoseBubblewrap(cause);
}

/** Without the proxy, `network_access` would open the whole network, so it is set only where the proxy turns on. */
export async function hasNetworkProxy(path: string, env: Env): Promise<boolean> {
  let enabled = false;
  await probe(path, ["features", "list", "-c", `${PROXY}.enabled=true`], env, (line) => {
    enabled ||= /^network_proxy\s+(?!removed).*\btrue$/.test(line.trim());
  });
  return enabled;
}

/** What `workspace-write` needs beside the checkout for a project's tools to run. */
export function sandboxArgs(
  { cwd, env, config, workspace, scratch, writable = [] }: CliTurn,
  proxyWorks: boolean,
): string[] {
  const allowWrite = [...writablePaths(config, workspace, cwd), ...writable];
  const [temp, caches] = [privateDir(scratch, "tmp"), privateDir(scratch, "cache")];
  // Codex's rules have no ports, and an entry without its port would allow more than it says.
  const domains = (config.sandbox?.allowedDomains ?? []).filter((domain) => !domain.includes(":"));
  const ownNetwork = /^[^#\n]*(network_access\s*=\s*true|network_proxy)/m.test(codexConfig(env));
  const offline = !ownNetwork && domains.length === 0;
  const variables = { ...privateCaches(caches, { cwd, env, allowWrite, offline }), TMPDIR: temp };
  const settings = Object.entries(variables).map(
    ([name, value]) => `shell_environment_policy.set.${name}=${toml(value)}`,
  );
  if (proxyWorks && !ownNetwork) {
    // Its closed network forbids even listening. Behind the proxy, commands have loopback and the listed hosts.
    settings.push(
      "sandbox_workspace_write.network_access=true",
      `${PROXY}.enabled=true`,
      `${PROXY}.allow_local_binding=true`,
      `${PROXY}.domains=${allowing(domains)}`,
      `${PROXY}.unix_sockets=${allowing([temp])}`, // On macOS. Linux has all or none.
    );
  }
  return [
    ...[temp, caches, ...allowWrite].flatMap((path) => ["--add-dir", path]),
    ...settings.flatMap((setting) => ["-c", setting]),
  ];
}

function allowing(keys: string[]): string {
  return `{${keys.map((key) => `${toml(key)}="allow"`).join(",")}}`;
}

function toml(text: string): string {
  return JSON.stringify(text);
}
