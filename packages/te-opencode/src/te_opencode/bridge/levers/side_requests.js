// Asks no model for a session's title. 2.x takes the prompt's first words, and 1.x keeps the date.
const TITLE_CHARS = 60

lever("side_requests", {
  v1: ({ loaded }) => ({
    config(config) {
      if (loaded) (config.agent ??= {}).title ??= { disable: true }
    },
  }),

  v2: ({ hook, sessions, value }) =>
    hook("title", async (event) => {
      if (!value(await sessions.open(event.sessionID))) return
      const words = textOf(event.messages.at(-1).content).trim().replace(/\s+/g, " ")
      event.result ??= words.slice(0, TITLE_CHARS).toWellFormed() || "Untitled"
    }),
})
