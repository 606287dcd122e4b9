format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: A learned switch runs either atom or siamrpnpp on each frame.
settings:
  weights: dtnet-atom-siamrpnpp.safetensors
  experts: [atom, siamrpnpp]
