// A program of its own, which make.ts has make call: it prints a recipe whose pipelines report their failures.
import { reportingStages } from "./pipelines.ts";

const [root = "", recipe = ""] = process.argv.slice(2);
process.stdout.write(reportingStages(recipe, { root, folders: [process.cwd()] }));
