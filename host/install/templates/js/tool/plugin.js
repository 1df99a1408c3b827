// The host has checked each call's arguments against the schema in manifest.json.

/** @type {Record<string, (args: Record<string, string>) => object | Promise<object>>} */
const handlers = {
  my_plugin_greet: ({ name }) => ({ text: `Hello, ${name}` }),

  // `fetch` reaches only what the operator grants, and the host adds any credentials.
  async my_plugin_fetch({ url }) {
    const response = await fetch(url);
    return { status: response.status, text: await response.text() };
  },
};

export const tools = {
  /**
   * @param {string} tool
   * @param {string} args
   * @returns {Promise<{ value: string, view: never[] }>}
   */
  async call(tool, args) {
    // The host asks this to find a manifest that is out of date.
    if (tool === "mortise:tools") return { value: JSON.stringify({ tools: Object.keys(handlers) }), view: [] };
    try {
      return { value: JSON.stringify(await handlers[tool](JSON.parse(args))), view: [] };
    } catch (error) {
      // A string is the call's error. Anything else would be a crash.
      throw String(error);
    }
  },

  /**
   * @param {string} name
   * @returns {string}
   */
  runJob(name) {
    throw `there is no job ${name}`;
  },
};
