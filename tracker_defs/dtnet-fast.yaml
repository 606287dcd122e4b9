format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: The fastest tracker. A learned switch gives easy frames to ncc and hard ones to fct.
settings:
  weights: dtnet-fast.safetensors
  experts: [fct, ncc]
  costs: [0.15, 0]
  sees_features: false
  crop_size: 128
  context: 3.3
