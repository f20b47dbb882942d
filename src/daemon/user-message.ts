import { relative } from "node:path";
import { type Attachment, attachMentions } from "../agents/builtin/attachments.ts";
import { loadCustomization } from "../agents/builtin/customization/customization.ts";
import { expand, findInvocation } from "../agents/builtin/customization/prompt-files.ts";
import { PermissionRules } from "../agents/builtin/permissions/rules.ts";
import type { Session } from "../agents/builtin/session.ts";
import { isInside } from "../platform/paths.ts";
import type { Workspace } from "../platform/workspace.ts";
import { placesOf } from "../sandbox/places.ts";

interface MessageContext {
  workspace: Workspace;
  cwd: string;
  /** Undefined while a subscription answers. */
  session: Session | undefined;
  warn(text: string): void;
}

/** What the model is sent for a message that the user typed: a custom command expanded, and named files attached. */
export async function composeMessage(
  typed: string,
  { workspace, cwd, session, warn }: MessageContext,
  signal: AbortSignal,
): Promise<{ text: string; attachments: Attachment[] }> {
  const places = placesOf(workspace.root, cwd, workspace.env, []);
  const noImages = session ? session.noImages() : "a subscription gets only its path, which its own program can open.";
  const options = { places, noImages, hides: new PermissionRules(workspace, places).hides, warn };
  // Read afresh, so that a command which was just written or trusted works at once. Its faults were told at the start.
  const customization = typed.startsWith("/") ? await loadCustomization(workspace, () => {}) : undefined;
  const invocation = customization && findInvocation(typed, customization.promptFiles);
  if (!invocation) return { text: typed, attachments: attachMentions([{ text: typed }], options) };

  const { file, args } = invocation;
  const trusted = customization.trusted || file.origin === "user";
  const text = await expand(file, args, async (command) => {
    if (session && trusted) return session.runCommand(command, signal);
    const name = isInside(workspace.root, file.path) ? relative(workspace.root, file.path) : file.path;
    if (!trusted)
      warn(`${name}: \`${command}\` was not run, since it is new or changed. Run \`pawl trust\` to allow it.`);
    return `[Not run: ${command}]`;
  });
  // Only what people wrote can attach a file, not the output of a command.
  const sources = [{ text: args }, { text: file.body, insideProject: file.origin === "project" }];
  return { text, attachments: attachMentions(sources, options) };
}
