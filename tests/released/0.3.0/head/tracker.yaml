format: 1
class: sotkit.methods.siamfc.tracker:SiamFC
recipe: sotkit.methods.siamfc.recipe:SiamFCRecipe
summary: Template tracker; cross-correlates the first frame's target over a scale
  pyramid.
settings:
  weights: weights.safetensors
  backbone: backbone.safetensors
