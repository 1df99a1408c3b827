// Outlines a language in which each line is `function: callee callee`.

export const parseSource = {
  /**
   * @param {string} _fileName
   * @param {Uint8Array} content
   * @returns {Record<string, string | object[]>}
   */
  parse(_fileName, content) {
    const indexes = new Map([["", 0]]);
    /** @type {(text: string) => number} */
    const share = (text) => indexes.get(text) ?? indexes.set(text, indexes.size).size - 1;
    const definitions = [];
    const usages = [];
    const source = new TextDecoder().decode(content).replaceAll("\0", " ");
    for (const [index, text] of source.split("\n").entries()) {
      const [name, callees] = text.split(":");
      if (callees === undefined) continue;
      const line = index + 1;
      const within = definitions.push({
        kind: "function",
        name: share(name.trim()),
        signature: share(text.trim()),
        line,
        firstLine: line,
        lastLine: line,
        isPrivate: false,
        owner: 0,
        within: 0,
        value: 0,
        comment: 0,
        guard: 0,
      });
      for (const callee of callees.match(/\S+/g) ?? []) {
        usages.push({ kind: "call", name: share(callee), within, line, qualifier: 0, guard: 0 });
      }
    }
    const strings = [...indexes.keys()].join("\0");
    return { strings, definitions, usages, guards: [], regions: [], dependencies: [], macros: [] };
  },
};
