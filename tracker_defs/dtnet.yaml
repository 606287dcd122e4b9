format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: The default tracker. A learned switch gives each frame to fct with the refiner, to the refiner alone, or to ncc.
settings:
  weights: dtnet-fct-refiner-ncc.safetensors
  experts: [fct, refiner, ncc]
  costs: [0.16, 0.04, 0]
  sees_features: false
  search_every: 6
  fct.update_interval: 2  # it sees fewer frames than on its own
  without_refiner: dtnet-fct-siamrpnpp
  crop_size: 160
  context: 3.7
  regions_while_lost: 2
  refine: true
