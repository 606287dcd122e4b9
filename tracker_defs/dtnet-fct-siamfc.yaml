format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: A learned switch runs either fct or siamfc on each frame.
settings:
  weights: dtnet-fct-siamfc.safetensors
  experts: [fct, siamfc]
