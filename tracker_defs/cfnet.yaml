format: 1
class: sotkit.methods.cfnet.tracker:CFNet
recipe: sotkit.methods.cfnet.recipe:CFNetRecipe
summary: Template tracker; a correlation filter on a running template.
settings:
  weights: cfnet.safetensors
