import { existsSync } from "node:fs";
import { Argument, type Command } from "commander";
import { installModel, MODEL, modelDir } from "../../memory/search/embedding-model.ts";
import { removeTree } from "../../platform/paths.ts";
import { note, print } from "../print.ts";

export function define(command: Command): void {
  const state = new Argument("[state]", "on downloads the model, off deletes it").choices(["on", "off"]);
  command.addArgument(state).action(async (wanted?: "on" | "off") => {
    const dir = modelDir(process.env);
    if (wanted === "off") removeTree(dir);
    if (wanted === "on") {
      note(`Downloading ${MODEL} from Hugging Face, and its runtime from npm…`);
      await installModel(process.env);
    }
    print(
      existsSync(dir)
        ? `Embeddings are on: search and chats match lessons by meaning too. The model is in ${dir}.`
        : "Embeddings are off: lessons are matched by their words. To turn them on: pawl memory embeddings on",
    );
  });
}
