format: 1
class: sotkit.methods.refiner.tracker:RefinerAlone
summary: The refiner without a search. It suits targets that move less than a third of their size per frame.
settings:
  refine: true
