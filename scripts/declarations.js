// The library's type declarations: those of its entry and of what they import, and so none of Pawl's insides.
import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import ts from "typescript";

/** `dist/` is flat, so `core/trace.ts` becomes `core-trace.d.ts`. */
const flatName = (file) => file.replace(/\.ts$/, "").replaceAll("/", "-");

export function declarations(src, entry, dist) {
  const needed = new Set([entry]);
  const files = [];
  for (const file of needed) {
    const { outputText, diagnostics } = ts.transpileDeclaration(readFileSync(join(src, file), "utf8"), {
      fileName: file,
      reportDiagnostics: true,
    });
    for (const { messageText } of diagnostics)
      throw new Error(`${file}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`);
    const code = outputText.replace(/from "(\.[^"]+)"/g, (_, specifier) => {
      const imported = posix.join(posix.dirname(file), specifier);
      needed.add(imported);
      return `from "./${flatName(imported)}.js"`;
    });
    files.push({ path: join(dist, `${flatName(file)}.d.ts`), code });
  }
  return files;
}
