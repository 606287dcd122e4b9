format: 1
class: sotkit.methods.sam2.tracker:SAM2
summary: Gives masks, with Meta's SAM 2.1. Slow on a CPU. It needs the sam2 extra, and downloads its model on first use.
