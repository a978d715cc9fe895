// Asks for the one-hour cache, from Anthropic itself: other providers may refuse the field.
const isWanted = (value, session, model) =>
  model.providerID === "anthropic" &&
  value(session)
    ?.split(",")
    .includes(session === session.root ? "1h" : "subagents:1h")

lever("cache_lifetime", {
  v1: ({ sessions, value }) => ({
    async "chat.params"({ sessionID, agent, model }, { options }) {
      if (agent === "compaction" || agent === "title") return
      if (isWanted(value, await sessions.open(sessionID), model))
        options.cacheControl ??= { type: "ephemeral", ttl: "1h" }
    },
  }),

  // In 2.x that option would add a fifth mark, and Anthropic takes four.
  v2: ({ hook, sessions, value }) =>
    hook("http.request", async (event) => {
      if (event.kind !== "primary") return
      if (!isWanted(value, await sessions.open(event.sessionID), event.model)) return
      const body = await event.request.clone().json()
      const blocks = [body, body.tools, body.system, ...body.messages.map((m) => m.content)].flat()
      const marks = blocks.flatMap((block) => block?.cache_control ?? [])
      if (marks.some((mark) => mark.ttl)) return // the user's own
      for (const mark of marks) mark.ttl = "1h"
      event.request = new Request(event.request, { body: JSON.stringify(body) })
    }),
})
