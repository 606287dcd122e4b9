format: 1
class: sotkit.methods.siamfc.tracker:SiamFC
recipe: sotkit.methods.siamfc.recipe:SiamFCRecipe
summary: Template tracker; cross-correlates the first frame's target over a scale
  pyramid.
settings:
  backbone: backbone.safetensors
  compiled: false
  crop_size: 160
  context: 3.7
  weights: weights.safetensors
