format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: The fastest tracker. A learned switch gives easy frames to ncc and hard ones
  to fct.
settings:
  device: auto
  threads: 1
  seed: 0
  backbone: backbone.safetensors
  compiled: true
  precision: auto
  crop_size: 128
  context: 3.3
  weights: dtnet-fast.safetensors
  predict_motion: true
  regions_while_lost: 1
  experts:
  - fct
  - ncc
  costs:
  - 0.15
  - 0.0
  max_share: 1.0
  sees_features: false
  doubt_below: 0.65
  recorded_clips: 0
  joint: false
