import { UsageError } from "../core/errors.ts";
import { type Env, expandHome, userHome } from "../platform/paths.ts";
import { readTextIfPresent } from "../platform/text-file.ts";
import type { Provider } from "./provider.ts";
import { withJsonSchemas } from "./tool-schemas.ts";

export const azure: Provider = {
  keyVariable: "AZURE_OPENAI_API_KEY",
  otherKeyVariables: ["AZURE_API_KEY"],
  alsoNeeds: ["AZURE_OPENAI_ENDPOINT", "PAWL_MODEL"],
  login: {
    usable: (env) => Boolean(env.AZURE_OPENAI_AD_TOKEN),
    cure: "Renew AZURE_OPENAI_AD_TOKEN, or set AZURE_OPENAI_API_KEY.",
  },
  urlVariable: "AZURE_OPENAI_ENDPOINT",
  urlFrom(env) {
    const resource = hostLabel(env, "AZURE_RESOURCE_NAME");
    return resource && `https://${resource}.openai.azure.com`;
  },
  // The portal shows the address of one call to one deployment. The v1 API serves them all.
  completeUrl: (url) => `${url.replace(/(?<!\/)\/(openai(\/.*)?|v1)$/, "")}/openai/v1`,
  contextWindow: 128_000,
  async load(id, settings, { AZURE_OPENAI_AD_TOKEN: token = "" }) {
    const { createAzure } = await import("@ai-sdk/azure");
    return createAzure(settings.apiKey ? settings : { ...settings, tokenProvider: async () => token }).responses(id);
  },
};

export const bedrock: Provider = {
  keyVariable: "AWS_BEARER_TOKEN_BEDROCK",
  alsoNeeds: ["AWS_REGION"],
  login: {
    usable: (env) => Boolean(awsRegion(env)),
    cure: "Check your AWS credentials (`aws sts get-caller-identity`, `aws sso login`) and their access to the model.",
  },
  urlVariable: "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
  urlFrom(env) {
    const region = awsRegion(env);
    if (!region)
      throw new UsageError("bedrock needs a region. Set AWS_REGION, such as us-east-1, or give your AWS profile one.");
    return `https://bedrock-runtime.${region}.amazonaws.com`;
  },
  completeUrl: (url) => url,
  defaultModel: "global.anthropic.claude-sonnet-5-5",
  contextWindow: 128_000,
  async load(id, settings, env) {
    const credentialProvider = settings.apiKey ? undefined : await awsCredentials(env);
    const options = { ...settings, region: awsRegion(env), credentialProvider };
    // Claude's own protocol has all of its caching and reasoning. Other models speak Converse.
    return isClaude(id)
      ? (await import("@ai-sdk/amazon-bedrock/anthropic")).createBedrockAnthropic(options)(id)
      : (await import("@ai-sdk/amazon-bedrock")).createAmazonBedrock(options)(id);
  },
};

function awsRegion(env: Env): string | undefined {
  const profile = env.AWS_PROFILE || "default";
  const source = `The region of the AWS profile ${profile}`;
  return hostLabel(env, "AWS_REGION", "AWS_DEFAULT_REGION") ?? hostLabel({ [source]: regionOf(profile, env) }, source);
}

/** The SDK reads its files only asynchronously, and by `process.env`. */
function regionOf(profile: string, env: Env): string | undefined {
  const files = [env.AWS_CONFIG_FILE || "~/.aws/config", env.AWS_SHARED_CREDENTIALS_FILE || "~/.aws/credentials"];
  return files
    .flatMap((file) => readTextIfPresent(expandHome(file, userHome(env)))?.split(/^(?=\s*\[)/m) ?? [])
    .filter((section) => /^\s*\[\s*(?:profile\s+)?["']?(.*?)["']?\s*\]/.exec(section)?.[1] === profile)
    .map((section) => /^[ \t]*region[ \t]*=[ \t]*([^\s#;]+)/im.exec(section)?.[1])
    .find(Boolean);
}

async function awsCredentials(env: Env) {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (accessKeyId && secretAccessKey) {
    return async () => ({ accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN });
  }
  const { defaultProvider } = await import("@aws-sdk/credential-provider-node");
  const chain = defaultProvider({
    profile: env.AWS_PROFILE,
    filepath: env.AWS_SHARED_CREDENTIALS_FILE,
    configFilepath: env.AWS_CONFIG_FILE,
  });
  return () => chain();
}

export const vertex: Provider = {
  keyVariable: "GOOGLE_VERTEX_API_KEY",
  login: {
    usable: (env) => Boolean(googleProject(env)),
    cure: "Run `gcloud auth application-default login`, and check that the project has access to the model.",
  },
  urlVariable: "GOOGLE_VERTEX_BASE_URL",
  urlFrom(env, hasKey) {
    if (!hasKey && !googleProject(env)) {
      throw new UsageError("vertex needs a project. Set GOOGLE_CLOUD_PROJECT, or GOOGLE_VERTEX_API_KEY for Gemini.");
    }
    const location = hasKey ? "global" : googleLocation(env);
    if (location === "us" || location === "eu") return `https://aiplatform.${location}.rep.googleapis.com`;
    return `https://${location === "global" ? "" : `${location}-`}aiplatform.googleapis.com`;
  },
  completeUrl(url, { id, env, hasKey }) {
    if (url.includes("/publishers/")) return url;
    if (hasKey && isClaude(id)) {
      throw new UsageError(
        "vertex takes an API key only for Gemini. For Claude, remove it and set GOOGLE_CLOUD_PROJECT.",
      );
    }
    const project = hasKey ? "" : `/projects/${googleProject(env)}/locations/${googleLocation(env)}`;
    return `${url.replace(/\/v1$/, "")}/v1${project}/publishers/${isClaude(id) ? "anthropic/models" : "google"}`;
  },
  defaultModel: "gemini-3.8-flash",
  contextWindow: 200_000,
  async load(id, settings, env) {
    const [project, location] = [googleProject(env), googleLocation(env)];
    const googleAuthOptions = { projectId: project, keyFilename: env.GOOGLE_APPLICATION_CREDENTIALS };
    const options = { ...settings, project, location, googleAuthOptions };
    if (isClaude(id)) return (await import("@ai-sdk/google-vertex/anthropic")).createVertexAnthropic(options)(id);
    const { createVertex } = await import("@ai-sdk/google-vertex");
    return withJsonSchemas(settings.fetch, (fetch) => createVertex({ ...options, fetch })(id));
  },
};

function googleProject(env: Env): string | undefined {
  return (env.GOOGLE_VERTEX_PROJECT || env.GOOGLE_CLOUD_PROJECT || env.ANTHROPIC_VERTEX_PROJECT_ID)?.trim();
}

function googleLocation(env: Env): string {
  return hostLabel(env, "GOOGLE_VERTEX_LOCATION", "GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION") ?? "global";
}

function isClaude(id: string): boolean {
  return id.includes("claude-");
}

/** The first of the variables that is set. It becomes part of a host's name, so it may not lead to another host. */
function hostLabel(env: Env, ...variables: string[]): string | undefined {
  const variable = variables.find((name) => env[name]?.trim());
  const value = variable && env[variable]?.trim().toLowerCase();
  if (value && !/^[a-z0-9-]+$/.test(value))
    throw new UsageError(`${variable} may hold only letters, digits and dashes.`);
  return value;
}
