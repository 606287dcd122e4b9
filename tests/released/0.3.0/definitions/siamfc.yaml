format: 1
class: sotkit.methods.siamfc.tracker:SiamFC
recipe: sotkit.methods.siamfc.recipe:SiamFCRecipe
summary: Template tracker; cross-correlates the first frame's target over a scale
  pyramid.
settings:
  device: auto
  threads: 1
  seed: 0
  backbone: backbone.safetensors
  compiled: true
  precision: auto
  crop_size: 224
  context: 4.8
  weights: siamfc.safetensors
  motion_prior: 0.4
  scale_step: 1.1
  scale_rate: 0.5
  aspect_rate: 0.2
  lost_below: 0.1
