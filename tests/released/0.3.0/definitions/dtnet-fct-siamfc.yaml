format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: A learned switch runs either fct or siamfc on each frame.
settings:
  device: auto
  threads: 1
  seed: 0
  backbone: backbone.safetensors
  compiled: true
  precision: auto
  crop_size: 224
  context: 4.8
  weights: dtnet-fct-siamfc.safetensors
  predict_motion: true
  regions_while_lost: 1
  experts:
  - fct
  - siamfc
  costs: []
  max_share: 1.0
  sees_features: true
  doubt_below: 0.65
  recorded_clips: 0
  joint: false
