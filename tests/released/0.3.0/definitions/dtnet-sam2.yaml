format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: Boxes and masks. A learned switch gives at most a tenth of the frames to
  sam2, and the rest to fct.
settings:
  device: auto
  threads: 1
  seed: 0
  backbone: backbone.safetensors
  compiled: true
  precision: auto
  crop_size: 224
  context: 4.8
  weights: dtnet-sam2.safetensors
  predict_motion: true
  regions_while_lost: 1
  experts:
  - fct
  - sam2
  costs:
  - 0.0
  - 0.05
  max_share: 0.1
  sees_features: true
  doubt_below: 0.65
  recorded_clips: 48
  joint: false
