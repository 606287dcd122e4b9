format: 1
class: sotkit.methods.dtnet_max.tracker:DTNetMax
recipe: sotkit.methods.dtnet_max.recipe:MaxRecipe
summary: The most accurate tracker, with masks. fct with the refiner and sam2 both run, and a learned switch picks. Slow on a CPU.
settings:
  weights: dtnet-max.safetensors
  experts: [fct, sam2]
  refine: true
  masks: true
  sam2.memories: 3
  sam2.remembers_distractors: true
  sam2.searches_everywhere: true
