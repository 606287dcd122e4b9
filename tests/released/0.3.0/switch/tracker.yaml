format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: The default tracker. A learned switch runs either fct or siamrpnpp on each
  frame.
settings:
  compiled: false
  crop_size: 160
  context: 3.7
  weights: weights.safetensors
  regions_while_lost: 2
  experts:
  - ./experts/0
  - ./experts/1
  backbone: backbone.safetensors
