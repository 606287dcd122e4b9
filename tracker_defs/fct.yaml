format: 1
class: sotkit.methods.fct.tracker:FCT
recipe: sotkit.methods.fct.recipe:FCTRecipe
summary: Fully convolutional detection tracker; its last classification layer is learned online.
settings:
  weights: fct.safetensors
