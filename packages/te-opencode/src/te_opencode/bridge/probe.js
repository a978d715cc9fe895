// Follows the bridge in a copy made for one measurement. A plugin or a managed setting can choose
// another model, and then the run ends before its request is sent.
function stayOnStub(provider) {
  if (provider === SETUP.id) return
  report({ elsewhere: provider })
  process.exit(1)
}

lever("probe", {
  v1: () => ({ "chat.params": ({ model }) => stayOnStub(model.providerID) }),
  v2: ({ hook }) => hook("context", ({ model }) => stayOnStub(model.providerID)),
})
