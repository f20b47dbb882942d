import { UsageError } from "../core/errors.ts";
import type { Env } from "../platform/paths.ts";

export interface ProxySettings {
  url: string;
  /** The hosts that are reached without it, as `NO_PROXY` lists them. */
  except: string;
}

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** The proxy that `env` names for a server. To a proxy, `localhost` is its own machine, so that never has one. */
export function proxyFor(baseUrl: string, env: Env): ProxySettings | undefined {
  const { protocol, hostname } = new URL(baseUrl);
  const variable = protocol === "https:" ? "https_proxy" : "http_proxy";
  const source = [variable, variable.toUpperCase()].find((name) => env[name]?.trim());
  if (!source || LOOPBACK.test(hostname)) return undefined;
  const typed = env[source]?.trim() ?? "";
  const url = typed.includes("://") ? typed : `http://${typed}`;
  if (!URL.canParse(url) || !/^https?:/i.test(url)) {
    // The value is not shown: it may hold a password.
    throw new UsageError(`${source} is not the address of an HTTP proxy. Write it like http://proxy.example.com:8080.`);
  }
  return { url, except: (env.no_proxy || env.NO_PROXY || "").trim() };
}
