format: 1
class: sotkit.methods.cfnet.tracker:CFNet
recipe: sotkit.methods.cfnet.recipe:CFNetRecipe
summary: Template tracker; a correlation filter on a running template.
settings:
  device: auto
  threads: 1
  seed: 0
  backbone: backbone.safetensors
  compiled: true
  precision: auto
  crop_size: 224
  context: 4.8
  weights: cfnet.safetensors
  motion_prior: 0.4
  scale_step: 1.1
  scale_rate: 0.5
  aspect_rate: 0.2
  lost_below: 0.2
  template_rate: 0.01
  update_above: 0.3
