// For one of TokenEconomizer's own model calls on opencode 2.x, which has no switch for this: it
// starts no MCP server, sends no tools or instructions, and keeps no session.
export default {
  id: "te-aside",
  async setup(ctx) {
    await ctx.mcp.transform((servers) => {
      for (const [name] of servers.list())
        servers.update(name, (server) => (server.disabled = true))
    })
    let sessionID
    await ctx.session.hook("context", (request) => {
      sessionID = request.sessionID
      request.system = request.system.slice(0, 1)
      for (const name in request.tools) delete request.tools[name]
    })
    return async () => sessionID && (await ctx.session.remove({ sessionID }).catch(() => {}))
  },
}
