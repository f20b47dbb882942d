/** The entries of one section of a request for wishes. */
export function sectionOf({ prompt }, name) {
  const [, body] = new RegExp(`<${name}>\n((?:.*\n)*?)</${name}>`).exec(prompt);
  return body.split("\n").filter(Boolean).map(JSON.parse);
}

export const isWishRequest = ({ system }) => system.includes("pick out their standing wishes");

/** A scripted reader, for which the words after "we" are a wish, up to the end of their sentence. */
export function readWishes(request) {
  const known = sectionOf(request, "known");
  const wishes = sectionOf(request, "new").flatMap(({ n, text: typed }) =>
    [...typed.matchAll(/\bwe ([^.,!]+)/gi)].map(([quote, wish]) => {
      const text = `Always ${wish}.`;
      return { text, quote, from: [n], same: known.find((it) => it.text === text)?.id };
    }),
  );
  return JSON.stringify({ wishes });
}
