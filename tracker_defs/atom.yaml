format: 1
class: sotkit.methods.atom.tracker:ATOM
recipe: sotkit.methods.atom.recipe:ATOMRecipe
summary: An online classifier finds the target; ascent on a predicted IoU fits the box.
settings:
  weights: atom.safetensors
