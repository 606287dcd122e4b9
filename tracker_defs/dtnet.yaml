format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: The default tracker. A learned switch runs either fct or noisyotnet on each frame.
settings:
  weights: dtnet.safetensors
  experts: [fct, noisyotnet]
