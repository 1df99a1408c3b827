// Reads a format in which each line is `+NAME` or `-NAME`.

/** @typedef {{ name: string, value: { tag: string, val?: string } }} Define */

export const parseConfig = {
  /**
   * @param {string} fileName
   * @param {Uint8Array} content
   * @returns {{ defines: Define[], units: never[], warnings: never[] }}
   */
  parse(fileName, content) {
    if (!fileName.endsWith(".my-plugin")) throw { tag: "other-format" };
    /** @type {Define[]} */
    const defines = [];
    for (const [index, written] of new TextDecoder().decode(content).split("\n").entries()) {
      const text = written.trim();
      const name = text.slice(1);
      if (text.startsWith("+")) defines.push({ name, value: { tag: "text", val: "1" } });
      else if (text.startsWith("-")) defines.push({ name, value: { tag: "off" } });
      else if (text) throw { tag: "malformed", val: { line: index + 1, message: "write +NAME or -NAME" } };
    }
    return { defines, units: [], warnings: [] };
  },
};
