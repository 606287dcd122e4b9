format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: The default tracker. A learned switch runs either fct or siamrpnpp on each
  frame.
settings:
  device: auto
  threads: 1
  seed: 0
  backbone: backbone.safetensors
  compiled: true
  precision: auto
  crop_size: 160
  context: 3.7
  weights: dtnet.safetensors
  predict_motion: true
  regions_while_lost: 2
  experts:
  - fct
  - siamrpnpp
  costs: []
  max_share: 1.0
  sees_features: true
  doubt_below: 0.65
  recorded_clips: 0
  joint: false
