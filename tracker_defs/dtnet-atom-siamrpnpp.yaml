format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: A learned switch runs either atom or siamrpnpp on each frame.
settings:
  weights: dtnet-atom-siamrpnpp.safetensors
  experts: [atom, siamrpnpp]
  crop_size: 192  # atom's region, so that both experts share one backbone pass
  context: 4.12
