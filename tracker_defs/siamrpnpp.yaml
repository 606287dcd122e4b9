format: 1
class: sotkit.methods.siamrpn.tracker:SiamRPN
recipe: sotkit.methods.siamrpn.recipe:SiamRPNRecipe
summary: Template tracker; depthwise correlation and anchors on two feature levels.
settings:
  weights: siamrpnpp.safetensors
