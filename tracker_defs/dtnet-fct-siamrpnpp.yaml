format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: A learned switch runs either fct or siamrpnpp on each frame.
settings:
  weights: dtnet.safetensors
  experts: [fct, siamrpnpp]
  crop_size: 160
  context: 3.7
  regions_while_lost: 2
