format: 1
class: sotkit.methods.dtnet.tracker:DTNet
recipe: sotkit.methods.dtnet.recipe:DTNetRecipe
summary: Boxes and masks. A learned switch gives at most a tenth of the frames to sam2, and the rest to fct with the refiner.
settings:
  weights: dtnet-sam2.safetensors
  experts: [fct, sam2]
  costs: [0, 0.05]
  max_share: 0.1
  masks: true
  recorded_clips: 48
