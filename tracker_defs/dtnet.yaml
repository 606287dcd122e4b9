format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: The default tracker; at present the same as dtnet-fct-siamfc.
settings:
  weights: dtnet-fct-siamfc.safetensors
  experts: [fct, siamfc]
